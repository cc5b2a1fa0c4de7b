/* The one form that every call is lowered to, and that every back end runs.
 *
 * A problem is a nest of loops. Each iteration meets one value and one cell of the target:
 *
 *   value = values + sum(i[l] * loops[l].values)
 *   cell  = target + sum(i[l] * loops[l].target) + sum(term's resolved index * term.stride)
 *
 * A scatter combines the value into the cell; a gather copies the cell to the value. All strides
 * are in bytes. This header is valid C++. */
#ifndef STREW_CORE_PROBLEM_H
#define STREW_CORE_PROBLEM_H

#include "core/probe.h"
#include "core/reduction.h"

#ifdef __cplusplus
extern "C" {
#endif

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

/* A count, and a stride in each operand. */
typedef struct strew_loop {
  int64_t count;
  int64_t target;
  int64_t values;
  int64_t weights; /* It is 0 unless the problem has them. */
  int64_t data;    /* It is 0 unless the problem has `data` and `covers_out`. */
  bool ordered;    /* Its iterations can meet in one cell, and `target` is then 0. */
  int64_t index[STREW_MAX_TERMS];
} strew_loop;

/* A mask stands for the int64 list of its true elements' keys, in row-major order, where
 * key = origin + sum(coordinate[d] * steps[d]). Loops stride over that list as if it existed. */
typedef struct strew_mask {
  const int64_t *steps;
  int64_t origin;
  int64_t count;
} strew_mask;

/* One index operand. Its value at an iteration lies at index + sum(i[l] * loops[l].index[term]).
 * It is always on the call's device. */
typedef struct strew_term {
  const char *index; /* It is NULL for a mask, and for a plan that keeps no keys. */
  strew_dtype dtype; /* It is an integer type, and int64 for a mask. */
  int64_t extent;    /* This is the length of the axis it addresses, and never 0 in a problem. */
  int64_t stride;
  int64_t data_stride; /* It is 0 unless the problem has `data` and `covers_out`. */
  strew_bounds bounds; /* It is never STREW_BOUNDS_DEFER, which is "raise" with `defers`. */
  bool defers;
  bool allow_negative;
  bool in_range;             /* Every value is known to lie in [0, extent). */
  const strew_view *operand; /* This is the index or mask as it was given. */
  int component;             /* This is its place in an ND index tuple, or -1. */
  int axis;                  /* Only messages use this. */
  strew_mask mask;           /* It is set only for a mask. */
  const strew_plan *plan;    /* If it is not NULL, `index` is this plan's keys. */
  /* This is the plan that `index` came from, if its check was deferred. */
  const strew_plan *deferred_plan;
} strew_term;

/* What segment_reduce adds. A back end keeps a *tally* for each cell: a total, and a count of its
 * own, since a NaN may be missing from one element of a slice. A cell with no members gets `fill`.
 * There is one term, and at most one ordered loop. */
typedef struct strew_tallying {
  strew_dtype values_dtype; /* core/widen.h converts it to the accumulator, if they differ. */
  bool skips_nan;
  int64_t ddof;
  /* If the reduction is centred, this has each cell's centre in the accumulator's type. It is
   * aligned, and laid out as `positions` is. */
  const char *centres;
} strew_tallying;

typedef struct strew_problem {
  bool gathers;
  strew_dtype dtype;
  const strew_reduction *reduction; /* A gather has that of STREW_ASSIGN. */
  bool include_self;                /* It is true for every gather and plain assignment. */
  bool any_order;
  bool out_is_new;     /* Nobody sees the output if the call fails. */
  bool values_on_host; /* A device's scatter may have its one value on the host. */
  char *target;        /* For a scatter it points into `out`, and for a gather into the data. */
  char *values;
  char *weights; /* If it is not NULL, each value is widened and then multiplied by one of these. */
  const unsigned char *fill; /* A dropped read gives this element, which is on the host. */

  /* This is the whole output. A scatter's must start as `data`, which is NULL in place; for the
   * calls that have no data it is `fill`, with all strides 0. The back end makes that copy, once
   * nothing can fail. If `covers_out`, there is one term, and it and the loops reach each element
   * of a scatter's output exactly once, so the copy can be made piece by piece. */
  const strew_view *out;
  const strew_view *data;
  bool covers_out;

  /* Only propagate has a source, whose operand has rank 1. The update at position e of the one
   * ordered loop (0 if there is none) lies a further (resolved source[e]) * source->stride into
   * `values`. If either end of it is dropped, so is the update. */
  const strew_term *source;
  const strew_tallying *tallying; /* It may be NULL. */
  /* If it is not NULL, it gets the first position along the ordered loop of each result, or -1.
   * It is C-contiguous with the shape of `out`, which is then C-contiguous too. */
  int64_t *positions;

  /* No loop has a count below 2, and no problem is empty. The `independent` loops come first, by
   * falling |target| stride, then the ordered ones, outermost first. There may be no terms. */
  int loop_count;
  int independent;
  int term_count;
  strew_term terms[STREW_MAX_TERMS];
  strew_loop loops[STREW_MAX_RANK];
} strew_problem;

/* Whether the values have the result's type and are all members, and the reduction is one that
 * every scatter takes. A strategy that knows nothing of tallies must ask this first. */
static inline bool strew_is_plain(const strew_problem *problem) { return !problem->tallying; }

static inline strew_dtype strew_values_dtype(const strew_problem *problem) {
  return problem->tallying ? problem->tallying->values_dtype : problem->dtype;
}

/* The type of a tally's total. Elements that are only selected are widened as for arithmetic. */
static inline strew_accumulator strew_tally_accumulator(const strew_problem *problem) {
  const strew_reduction *reduction = problem->reduction;
  const strew_type *type =
      strew_known_type(strew_is_count(reduction) ? strew_values_dtype(problem) : problem->dtype);
  return reduction->is_wide ? type->wide_accumulator : type->accumulator;
}

/* Whether the result is the first value bit for bit, whatever its type. */
static inline bool strew_tally_copies(const strew_problem *problem) {
  return problem->reduction->combine == STREW_COMBINE_FIRST && !problem->tallying->skips_nan &&
         problem->tallying->values_dtype == problem->dtype;
}

/* Drops loops of one iteration, sorts the independent ones and merges neighbours where it can.
 * Returns how many are left. */
int strew_simplify_loops(strew_loop *loops, int count, int terms);
void strew_problem_simplify(strew_problem *problem);

/* A copy has only the loops that are in use, since all of them would take 9 KiB. It needs this
 * many bytes, and can lose loops but not gain any. */
static inline int64_t strew_problem_bytes(const strew_problem *problem) {
  return (int64_t)(offsetof(strew_problem, loops) +
                   (size_t)problem->loop_count * sizeof(strew_loop));
}

void strew_problem_copy(strew_problem *to, const strew_problem *from);

bool strew_loop_moves_index(const strew_loop *loop, int terms);

/* Describes the loops to a probe, if there is one. */
void strew_problem_report(const strew_problem *problem, strew_probe *probe);

#ifdef __cplusplus
}
#endif

#endif
