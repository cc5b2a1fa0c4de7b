/* What strew's own front ends and tests may use beyond strew.h. None of it is exported. */
#ifndef STREW_API_FRONTEND_H
#define STREW_API_FRONTEND_H

#include "core/probe.h"
#include "core/reduction.h"

/* Applies to this thread's calls until it is replaced; NULL means none. */
void strew_set_probe(strew_probe *probe);

/* The name of the CPU's i-th strategy, or NULL past the last. */
const char *strew_cpu_strategy_name(int i);

/* Part of a tensor, as basic indexing selects it. */
typedef struct strew_window {
  int rank;
  int64_t shape[STREW_MAX_RANK];
  int64_t steps[STREW_MAX_RANK];  /* in elements of the axis that each window axis runs along */
  int axes[STREW_MAX_RANK];       /* that axis, or -1 for a new axis of length 1 */
  int64_t starts[STREW_MAX_RANK]; /* by axis of the tensor */
} strew_window;

/* strew_index_put, where all of `data` goes to `out` but `indices` address a window of it. */
strew_status strew_index_put_window(strew_context *context, const strew_tensor *out,
                                    const strew_tensor *data, const strew_window *window,
                                    const strew_tensor *const *indices, int64_t count,
                                    const strew_tensor *values, strew_reduce reduce,
                                    const strew_options *options);

/* strew_index_get from a window of `data`. Unlike a view, it lets errors name the data's axes. */
strew_status strew_index_get_window(strew_context *context, const strew_tensor *out,
                                    const strew_tensor *data, const strew_window *window,
                                    const strew_tensor *const *indices, int64_t count,
                                    const strew_options *options);

#endif
