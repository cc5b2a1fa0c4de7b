/* The one description of each reduction. This header is valid C++.
 *
 * A reduction is three steps, whose arithmetic is in core/steps.inc. Each member of a group is
 * lifted into the accumulator, the members are combined in order, and the total is finished:
 *
 *   result = finish(combine(... combine(lift(first), lift(second)) ..., lift(last)), count)
 *
 * A centred reduction takes two passes. The first finds each group's centre, such as its mean, and
 * the second lifts each member's distance from that. */
#ifndef STREW_CORE_REDUCTION_H
#define STREW_CORE_REDUCTION_H

#include "core/dtype.h"

typedef enum strew_lift {
  STREW_LIFT_VALUE,
  STREW_LIFT_ONE,
  STREW_LIFT_SQUARED_DISTANCE,
  STREW_LIFT_EXP_DISTANCE
} strew_lift;

/* This is a list because the CPU compiles its loops once for each entry. */
#define STREW_COMBINES(X) X(LAST) X(SUM) X(PRODUCT) X(MIN) X(MAX) X(FIRST)

#define STREW_COMBINE_ENUMERATOR(name) STREW_COMBINE_##name,
typedef enum strew_combine { STREW_COMBINES(STREW_COMBINE_ENUMERATOR) } strew_combine;

typedef enum strew_finish {
  STREW_FINISH_TOTAL,
  STREW_FINISH_MEAN,
  STREW_FINISH_VARIANCE,
  STREW_FINISH_STANDARD_DEVIATION,
  STREW_FINISH_LOG
} strew_finish;

enum { STREW_MAX_REDUCTION_NAMES = 3 };

typedef struct strew_reduction {
  const char *names[STREW_MAX_REDUCTION_NAMES]; /* These are lower case, the canonical one first. */
  strew_lift lift;
  strew_combine combine;
  strew_finish finish;
  bool is_wide;              /* It takes each type's wide accumulator. */
  unsigned kinds;            /* It takes these kinds of type. */
  unsigned order_free_kinds; /* For these, every order of the members gives the same bits. */
  unsigned rounding_kinds;   /* For these, the order changes only the rounding. */
  bool is_statistic;         /* Only segment_reduce takes it. */
  strew_reduce centre;       /* This finds the centre. It is STREW_ASSIGN if there is none. */
} strew_reduction;

/* Returns NULL for a value that is no reduction. The values count up from 0 with no gaps. */
static inline const strew_reduction *strew_reduction_of(strew_reduce reduce) {
  switch (reduce) {
    case STREW_ASSIGN: {
      static const strew_reduction assign = {.names = {"assign", "none", "update"},
                                             .lift = STREW_LIFT_VALUE,
                                             .combine = STREW_COMBINE_LAST,
                                             .finish = STREW_FINISH_TOTAL,
                                             .is_wide = false,
                                             .kinds = STREW_KINDS_NUMBER | STREW_KIND_OPAQUE,
                                             .order_free_kinds = 0,
                                             .rounding_kinds = 0,
                                             .is_statistic = false,
                                             .centre = STREW_ASSIGN};
      return &assign;
    }
    case STREW_ADD: {
      static const strew_reduction add = {.names = {"add", "sum"},
                                          .lift = STREW_LIFT_VALUE,
                                          .combine = STREW_COMBINE_SUM,
                                          .finish = STREW_FINISH_TOTAL,
                                          .is_wide = false,
                                          .kinds = STREW_KINDS_NUMBER,
                                          .order_free_kinds = STREW_KINDS_EXACT,
                                          .rounding_kinds = STREW_KINDS_INEXACT,
                                          .is_statistic = false,
                                          .centre = STREW_ASSIGN};
      return &add;
    }
    case STREW_MUL: {
      static const strew_reduction mul = {.names = {"mul", "multiply", "prod"},
                                          .lift = STREW_LIFT_VALUE,
                                          .combine = STREW_COMBINE_PRODUCT,
                                          .finish = STREW_FINISH_TOTAL,
                                          .is_wide = false,
                                          .kinds = STREW_KINDS_NUMBER,
                                          .order_free_kinds = STREW_KINDS_EXACT,
                                          .rounding_kinds = STREW_KINDS_INEXACT,
                                          .is_statistic = false,
                                          .centre = STREW_ASSIGN};
      return &mul;
    }
    case STREW_MIN: {
      static const strew_reduction min = {.names = {"min", "amin"},
                                          .lift = STREW_LIFT_VALUE,
                                          .combine = STREW_COMBINE_MIN,
                                          .finish = STREW_FINISH_TOTAL,
                                          .is_wide = false,
                                          .kinds = STREW_KINDS_NUMBER,
                                          .order_free_kinds = STREW_KINDS_REAL,
                                          .rounding_kinds = 0,
                                          .is_statistic = false,
                                          .centre = STREW_ASSIGN};
      return &min;
    }
    case STREW_MAX: {
      static const strew_reduction max = {.names = {"max", "amax"},
                                          .lift = STREW_LIFT_VALUE,
                                          .combine = STREW_COMBINE_MAX,
                                          .finish = STREW_FINISH_TOTAL,
                                          .is_wide = false,
                                          .kinds = STREW_KINDS_NUMBER,
                                          .order_free_kinds = STREW_KINDS_REAL,
                                          .rounding_kinds = 0,
                                          .is_statistic = false,
                                          .centre = STREW_ASSIGN};
      return &max;
    }
    case STREW_MEAN: {
      static const strew_reduction mean = {.names = {"mean"},
                                           .lift = STREW_LIFT_VALUE,
                                           .combine = STREW_COMBINE_SUM,
                                           .finish = STREW_FINISH_MEAN,
                                           .is_wide = true,
                                           .kinds = STREW_KINDS_NUMBER,
                                           .order_free_kinds = STREW_KINDS_EXACT,
                                           .rounding_kinds = STREW_KINDS_INEXACT,
                                           .is_statistic = false,
                                           .centre = STREW_ASSIGN};
      return &mean;
    }
    case STREW_COUNT: {
      static const strew_reduction count = {
          .names = {"count"},
          .lift = STREW_LIFT_ONE,
          .combine = STREW_COMBINE_SUM,
          .finish = STREW_FINISH_TOTAL,
          .is_wide = false,
          .kinds = STREW_KINDS_NUMBER | STREW_KIND_OPAQUE,
          .order_free_kinds = STREW_KINDS_NUMBER | STREW_KIND_OPAQUE,
          .rounding_kinds = 0,
          .is_statistic = true,
          .centre = STREW_ASSIGN};
      return &count;
    }
    case STREW_FIRST: {
      static const strew_reduction first = {.names = {"first"},
                                            .lift = STREW_LIFT_VALUE,
                                            .combine = STREW_COMBINE_FIRST,
                                            .finish = STREW_FINISH_TOTAL,
                                            .is_wide = false,
                                            .kinds = STREW_KINDS_NUMBER | STREW_KIND_OPAQUE,
                                            .order_free_kinds = 0,
                                            .rounding_kinds = 0,
                                            .is_statistic = true,
                                            .centre = STREW_ASSIGN};
      return &first;
    }
    case STREW_LAST: {
      static const strew_reduction last = {.names = {"last"},
                                           .lift = STREW_LIFT_VALUE,
                                           .combine = STREW_COMBINE_LAST,
                                           .finish = STREW_FINISH_TOTAL,
                                           .is_wide = false,
                                           .kinds = STREW_KINDS_NUMBER | STREW_KIND_OPAQUE,
                                           .order_free_kinds = 0,
                                           .rounding_kinds = 0,
                                           .is_statistic = true,
                                           .centre = STREW_ASSIGN};
      return &last;
    }
    case STREW_VAR: {
      static const strew_reduction var = {.names = {"var"},
                                          .lift = STREW_LIFT_SQUARED_DISTANCE,
                                          .combine = STREW_COMBINE_SUM,
                                          .finish = STREW_FINISH_VARIANCE,
                                          .is_wide = false,
                                          .kinds = STREW_KIND_FLOAT,
                                          .order_free_kinds = 0,
                                          .rounding_kinds = 0,
                                          .is_statistic = true,
                                          .centre = STREW_MEAN};
      return &var;
    }
    case STREW_STD: {
      static const strew_reduction deviation = {.names = {"std"},
                                                .lift = STREW_LIFT_SQUARED_DISTANCE,
                                                .combine = STREW_COMBINE_SUM,
                                                .finish = STREW_FINISH_STANDARD_DEVIATION,
                                                .is_wide = false,
                                                .kinds = STREW_KIND_FLOAT,
                                                .order_free_kinds = 0,
                                                .rounding_kinds = 0,
                                                .is_statistic = true,
                                                .centre = STREW_MEAN};
      return &deviation;
    }
    case STREW_LOGSUMEXP: {
      static const strew_reduction logsumexp = {.names = {"logsumexp"},
                                                .lift = STREW_LIFT_EXP_DISTANCE,
                                                .combine = STREW_COMBINE_SUM,
                                                .finish = STREW_FINISH_LOG,
                                                .is_wide = false,
                                                .kinds = STREW_KIND_FLOAT,
                                                .order_free_kinds = 0,
                                                .rounding_kinds = 0,
                                                .is_statistic = true,
                                                .centre = STREW_MAX};
      return &logsumexp;
    }
  }
  return NULL;
}

/* Whether the result is the bits of the last update, so that no arithmetic is needed. */
static inline bool strew_is_assignment(const strew_reduction *reduction) {
  return reduction->lift == STREW_LIFT_VALUE && reduction->combine == STREW_COMBINE_LAST &&
         reduction->finish == STREW_FINISH_TOTAL;
}

/* Whether the result is the least or the greatest member, which then has a position. */
static inline bool strew_is_extreme(const strew_reduction *reduction) {
  return reduction->lift == STREW_LIFT_VALUE && reduction->finish == STREW_FINISH_TOTAL &&
         (reduction->combine == STREW_COMBINE_MIN || reduction->combine == STREW_COMBINE_MAX);
}

/* Whether the result is the number of members, as an int64. */
static inline bool strew_is_count(const strew_reduction *reduction) {
  return reduction->lift == STREW_LIFT_ONE;
}

static inline bool strew_is_centred(const strew_reduction *reduction) {
  return reduction->centre != STREW_ASSIGN;
}

static inline bool strew_takes_ddof(const strew_reduction *reduction) {
  return reduction->finish == STREW_FINISH_VARIANCE ||
         reduction->finish == STREW_FINISH_STANDARD_DEVIATION;
}

static inline strew_accumulator strew_accumulator_of(const strew_reduction *reduction,
                                                     strew_dtype dtype) {
  if (strew_is_assignment(reduction)) return STREW_IN_BITS;
  const strew_type *type = strew_known_type(dtype);
  return reduction->is_wide ? type->wide_accumulator : type->accumulator;
}

/* Whether a back end may combine the members in any order. */
static inline bool strew_may_reorder(const strew_reduction *reduction, strew_dtype dtype,
                                     bool any_order) {
  return strew_has_kind(dtype,
                        reduction->order_free_kinds | (any_order ? reduction->rounding_kinds : 0));
}

#endif
