/* What strew's own front ends and tests may use beyond strew.h. None of it is exported. */
#ifndef STREW_API_FRONTEND_H
#define STREW_API_FRONTEND_H

#include <string.h>

#include "arch/float_mode.h"
#include "core/cache.h"
#include "core/probe.h"
#include "core/reduction.h"

/* Applies to this thread's calls until it is replaced; NULL means none. Returns the previous one.
 */
strew_probe *strew_set_probe(strew_probe *probe);

/* The name of the CPU's i-th strategy, or NULL past the last. */
const char *strew_cpu_strategy_name(int i);

/* ---- Private options ---- */

/* How an element's bytes differ from the machine's order. All zeros means that they do not. */
typedef struct strew_byte_order {
  /* Each entry is the width of the reversed field that starts at that byte, or 0. */
  uint8_t reversed[STREW_MAX_ELEMENT_BYTES];
} strew_byte_order;

static inline bool strew_same_byte_order(const strew_byte_order *a, const strew_byte_order *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

static inline bool strew_is_swapped(const strew_byte_order *order) {
  return !strew_same_byte_order(order, &(strew_byte_order){{0}});
}

typedef struct strew_shape {
  int rank;
  int64_t lengths[STREW_MAX_RANK];
} strew_shape;

/* Options for any function of strew.h, which takes the address of `base`. */
typedef struct strew_private_options {
  strew_options base;
  strew_probe *probe; /* If it is not NULL, it replaces this thread's. */

  /* If this is not NULL, the call only checks its inputs' shapes and types, and writes the shape
   * of its result here. strew_segment_reduce_arg does not take it. */
  strew_shape *result_shape;

  /* The rest is only for calls on the CPU. If `values_name` is not NULL, the values may have any
   * type that converts to the data's, and an error in converting them uses this name. */
  const char *values_name;
  /* The `src` of strew_segment_reduce and the `x` of strew_propagate are values. Every index,
   * `fill` and each new result are in the machine's byte order. */
  strew_byte_order data_order, values_order, out_order;
  /* If this is not 0, each element of an opaque type is that many adjacent words of the type. That
   * holds for the data, the values, `out`, `fill` and a new result, none of which is swapped. */
  int64_t words;
} strew_private_options;

/* Sets the defaults. The options cannot be moved afterwards, because a call recognises them by
 * finding their own address in a reserved field. */
static inline void strew_private_options_init(strew_private_options *options) {
  *options = (strew_private_options){.base.reserved = {(uintptr_t)options}};
}

/* ---- Conversion ---- */

/* A number converts within its kind, or upward from integer (or bool) to float to complex. */
bool strew_converts(strew_dtype from, strew_dtype to);

/* Whether every value of one type converts to the other as a back end reads it, with no copy. */
bool strew_widens(strew_dtype from, strew_dtype to);

/* Writes the elements of a host tensor to C-contiguous memory, as `dtype` and in the machine's byte
 * order. The tensor has that type, or one that converts to it. Messages call it `name`. */
strew_status strew_convert(const char *name, const strew_tensor *tensor,
                           const strew_byte_order *order, strew_dtype dtype, void *to);

/* ---- The bounds rule ---- */

typedef struct strew_indexed_axis {
  int number; /* Only messages use this. */
  int64_t length;
} strew_indexed_axis;

/* Makes a new int64 result that holds each value of a host index as a position on the axis, or as
 * -1 if it is dropped. If the index is part of a larger one, `origin` has its first element's
 * coordinates there, for messages. Otherwise it is NULL. */
strew_status strew_find_positions(const strew_tensor *index, const int64_t *origin,
                                  strew_indexed_axis axis, const strew_options *options);

/* ---- Plans ---- */

/* What a plan on the CPU can be built from again: its `size + 1` offsets, or else each index as a
 * position, with -1 for one that is dropped. */
const int64_t *strew_plan_contents(const strew_plan *plan, bool *is_offsets);

/* ---- Windows ---- */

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
