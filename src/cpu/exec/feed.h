/* Reads updates from the index, and applies them. */
#ifndef STREW_CPU_EXEC_FEED_H
#define STREW_CPU_EXEC_FEED_H

#include "cpu/exec/apply.h"
#include "cpu/index/decode.h"

/* Applies updates [first, end) of a batch. Unless `filters`, each key must be the accumulation's or
 * be dropped. */
void strew_feed(const strew_job *job, strew_accumulation *totals, const strew_place *batch,
                int64_t first, int64_t end, bool filters);

/* The updates of a tile as a list, dropped ones included. It starts at number `first`. */
strew_update_list strew_list_tile(const strew_job *job, const strew_tiling *tiling,
                                  const strew_tile *tile, int64_t first);

/* The updates of a list whose keys lie in a range. */
typedef struct strew_selection {
  strew_update_list list;
  int64_t keys[STREW_TILE + STREW_LIST_SLACK], positions[STREW_TILE + STREW_LIST_SLACK];
} strew_selection;

void strew_select(const strew_job *job, const strew_update_list *list, int64_t first_key,
                  int64_t key_count, strew_selection *selection);

/* Applies those updates of a list that are the accumulation's. A gather's others get `fill`. */
void strew_apply_own(const strew_job *job, strew_accumulation *totals,
                     const strew_update_list *list);

#endif
