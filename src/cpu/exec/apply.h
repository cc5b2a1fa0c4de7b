/* Applies a list of updates to an accumulation, through whichever kernel the method calls for. */
#ifndef STREW_CPU_EXEC_APPLY_H
#define STREW_CPU_EXEC_APPLY_H

#include "cpu/exec/accumulation.h"

/* Update i has keys[i], and its row lies at values + position * stride. */
typedef struct strew_update_list {
  const int64_t *keys;
  const int64_t *positions; /* If it is NULL, the position is i. Otherwise every key is in range. */
  int64_t count;
  char *values;
  int64_t stride;
  int64_t first;          /* Position 0 is this update of the batch, where it has only one loop. */
  const int64_t *numbers; /* With several batches, update i is number numbers[i] of its own. */
  int64_t end_position;   /* If it is not 0, every position lies below it. */
  bool keys_are_index;    /* They are the caller's memory, and so worth prefetching. */
  bool values_are_staged;
} strew_update_list;

/* Stops at a key that is not the accumulation's, and returns how many came before it. A list with
 * positions, and any list of propagate's, is at most a tile long and has no such key. */
int64_t strew_apply(const strew_job *job, strew_accumulation *totals,
                    const strew_update_list *list);

bool strew_can_apply_runs(const strew_job *job);
/* Values starts[r] to starts[r + 1] all have keys[r], which is the accumulation's. */
void strew_apply_runs(const strew_job *job, strew_accumulation *totals, const char *values,
                      int64_t stride, const int64_t *keys, const int64_t *starts, int64_t count);

/* Gives the results of a gather their `fill`. It ignores the keys. */
void strew_apply_fill(const strew_job *job, const strew_accumulation *totals,
                      const strew_update_list *list);

#endif
