/* The one form that every call is lowered to, and that every back end runs.
 *
 * A problem is a nest of loops. Each iteration meets one element of `values` and one of `table`:
 *
 *   value = values + sum(i[l] * loops[l].values)
 *   cell  = table  + sum(i[l] * loops[l].table) + sum(term's resolved index * term.stride)
 *
 * A scatter combines the value into the cell; a gather copies the cell to the value. All strides
 * are in bytes. This header is valid C++. */
#ifndef STREW_CORE_PROBLEM_H
#define STREW_CORE_PROBLEM_H

#include "core/dtype.h"
#include "core/probe.h"

enum { STREW_MAX_TERMS = STREW_MAX_RANK };

/* A checked tensor. The stride of an axis of length 1, and every stride of an empty view, is 0. */
typedef struct strew_view {
  char *data;
  strew_dtype dtype;
  int rank;
  bool on_host;
  int64_t count;
  int64_t shape[STREW_MAX_RANK];
  int64_t strides[STREW_MAX_RANK];
} strew_view;

typedef struct strew_loop {
  int64_t count;
  int64_t table;
  int64_t values;
  int64_t initial; /* stride in the problem's `data`, where `covers_out` */
  bool ordered;    /* its iterations can meet in one cell; `table` is then 0 */
  int64_t index[STREW_MAX_TERMS];
} strew_loop;

/* A mask stands for the int64 list of its true elements' keys, in row-major order, where
 * key = origin + sum(coordinate[d] * steps[d]). Loops stride over that list as if it existed. */
typedef struct strew_mask {
  const int64_t *steps;
  int64_t origin;
  int64_t count;
} strew_mask;

/* One index operand. Its value at an iteration lies at index + sum(i[l] * loops[l].index[term]). */
typedef struct strew_term {
  const char *index; /* NULL for a mask */
  strew_dtype dtype; /* an integer type; int64 for a mask */
  int64_t extent;    /* the length of the axis it addresses; never 0 in a problem */
  int64_t stride;
  int64_t initial; /* stride in the problem's `data`, where `covers_out` */
  strew_bounds bounds;
  bool allow_negative;
  bool checked;              /* every value is known to lie in [0, extent) */
  const strew_view *operand; /* the index or mask as given; one of rank 0 may be on the host */
  int component;             /* which entry of an ND index tuple this is, or -1 */
  strew_mask mask;           /* only if `index` is NULL */
  const strew_plan *plan;    /* if not NULL, `index` is this plan's keys */
} strew_term;

/* What propagate adds. The update at position e of the one ordered loop (0 if there is none) lies
 * a further (resolved rows.index[e]) * rows.stride into `values`, and is multiplied by weights[e].
 * If either end of it is dropped, so is the update. */
typedef struct strew_lookup {
  strew_term rows;           /* its operand has rank 1 */
  const strew_view *weights; /* rank 1, or NULL */
} strew_lookup;

typedef struct strew_problem {
  bool gathers;
  strew_dtype dtype;
  strew_reduce reduce;
  bool include_self; /* always true for assign and gather */
  bool any_order;
  bool out_is_new;     /* nobody sees the output if the call fails */
  bool values_on_host; /* a scatter's single update; matters only to a device */
  char *table;
  char *values;
  unsigned char fill[STREW_MAX_ITEM_BYTES]; /* what a dropped read gives */

  /* A scatter's whole output, and what it must start as. `data` is NULL in place; for the calls
   * without a target it is `fill`, on the host, with all strides 0. The back end makes this copy,
   * once nothing can fail. If `covers_out`, there is one term and the loops and that term reach
   * each element of `out` exactly once, so the copy can be made piece by piece. */
  const strew_view *out;
  const strew_view *data;
  bool covers_out;

  const strew_lookup *lookup; /* or NULL */
  /* Or NULL. C-contiguous int64 of the shape of `out`, which is then C-contiguous too: gets the
   * first position along the ordered loop of each result, or -1. */
  int64_t *positions;

  /* No loop has a count below 2, and no problem is empty. The `independent` loops come first, by
   * falling |table| stride, then the ordered ones, outermost first. */
  int loop_count;
  int independent;
  int term_count; /* may be 0 */
  strew_loop loops[STREW_MAX_RANK];
  strew_term terms[STREW_MAX_TERMS];
} strew_problem;

/* Drops loops of one iteration, sorts the independent ones and merges neighbours where it can.
 * Returns how many are left. */
int strew_simplify_loops(strew_loop *loops, int count, int terms);
void strew_problem_simplify(strew_problem *problem);

bool strew_loop_moves_index(const strew_loop *loop, int terms);

/* Describes the loops to a probe, if there is one. */
void strew_problem_report(const strew_problem *problem, strew_probe *probe);

#endif
