/* Groups that lie end to end: group k has positions offsets[k] to offsets[k + 1]. */
#ifndef STREW_CORE_OFFSETS_H
#define STREW_CORE_OFFSETS_H

#include <stdint.h>

enum { STREW_EXPANSION_SLACK = 8 };

/* Writes the keys of positions [first, first + count), and up to STREW_EXPANSION_SLACK more. The
 * search starts from group `key`, and the group of the last position is returned. */
int64_t strew_expand_offsets(const int64_t *offsets, int64_t size, int64_t key, int64_t first,
                             int64_t count, int64_t *keys);

/* The group that holds a position, or `size` for the end. */
int64_t strew_group_at(const int64_t *offsets, int64_t size, int64_t position);

#endif
