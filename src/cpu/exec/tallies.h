/* The totals of a problem that is not plain, which are tallies. They are always in a buffer.
 * accumulation.c and apply.c hand each step on to this file, so strategies need not know. */
#ifndef STREW_CPU_EXEC_TALLIES_H
#define STREW_CPU_EXEC_TALLIES_H

#include "cpu/exec/apply.h"

/* In these two, row i of the tallies is for key keys[i], or if `keys` is NULL for the region's
 * i-th. */
void strew_open_tallies(const strew_job *job, const strew_accumulation *totals,
                        const int64_t *keys);
void strew_commit_tallies(const strew_job *job, const strew_accumulation *totals,
                          const int64_t *keys, int64_t first_row, int64_t end_row);

/* Returns what strew_apply does. */
int64_t strew_apply_to_tallies(const strew_job *job, const strew_accumulation *totals,
                               const strew_updates *updates, const strew_update_list *list);

/* The tallies must be scalars. */
void strew_set_tally_counts(const strew_job *job, const strew_accumulation *totals,
                            const uint32_t *counts);
void strew_merge_tallies(const strew_job *job, const strew_accumulation *into,
                         const strew_accumulation *from, int64_t first_row, int64_t end_row);

#endif
