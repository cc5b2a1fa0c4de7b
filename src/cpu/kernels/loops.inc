/* The template of a strew_loops. Before including it, define NAME, and ELEMENT as the values' type.
 *
 * To copy, define IS_COPY, and GATHERS too if the cells are to be read.
 *
 * To combine, define STEPS as the accumulator's name in core/arithmetic.h, and any of these:
 *   ACCUMULATOR, WIDEN, WIDEN_VECTOR   The accumulator is wider, and these convert to it.
 *   IS_FLOAT, IS_COMPLEX, IS_BOOL      The type is of that kind.
 *   SKIPPED                            These COMBINE_BITs are served by another type.
 *   IS_RARE                            One slower copy of each loop serves all but sums. */

#include "cpu/kernels/memory.h"

#define T(name) JOIN(name, NAME)
#define COMBINE_BIT(name) (1U << STREW_COMBINE_##name)

#ifndef ACCUMULATOR
#define ACCUMULATOR ELEMENT
#define WIDEN
#endif
#ifndef SKIPPED
#define SKIPPED 0
#endif

#ifdef IS_COMPLEX /* A struct has may_alias from its definition. */
typedef ELEMENT T(element) __attribute__((aligned(1)));
typedef ACCUMULATOR T(accumulator) __attribute__((aligned(1)));
#else
typedef ELEMENT T(element) UNALIGNED;
typedef ACCUMULATOR T(accumulator) UNALIGNED;
#endif

#include "cpu/kernels/meet.inc"
/* Each of these is a form of loop around those functions. */
#include "cpu/kernels/grid.inc"
#include "cpu/kernels/rows.inc"
#include "cpu/kernels/scalars.inc"
#ifndef IS_COPY
#include "cpu/kernels/runs.inc"
#endif

SPECIALIZED int64_t T(loop_of)(loop_form form, strew_combine combine, const void *arguments) {
  switch (form) {
    case FORM_SCALARS:
      return T(scalars_of)(combine, *(const strew_updates *)arguments);
    case FORM_ROWS:
      return T(rows_of)(combine, *(const strew_updates *)arguments);
    case FORM_GRID:
      return T(grid_of)(combine, *(const strew_grid_updates *)arguments);
    case FORM_RUNS:
#ifndef IS_COPY
      T(runs_of)(combine, *(const strew_runs *)arguments);
#endif
      break;
  }
  return 0;
}

/* Makes `combine` a constant, so that each loop is compiled once for each. */
SPECIALIZED int64_t T(loop)(loop_form form, strew_combine combine, const void *arguments) {
#if defined(IS_COPY)
  assert(combine == STREW_COMBINE_LAST);
  (void)combine;
  return T(loop_of)(form, STREW_COMBINE_LAST, arguments);
#elif defined(IS_RARE)
  /* Choosing the combine for each update sends the total through the stack. */
  if (combine == STREW_COMBINE_SUM) return T(loop_of)(form, STREW_COMBINE_SUM, arguments);
  return T(loop_of)(form, combine, arguments);
#else
  switch (combine) {
#define CASE(name)                                                                     \
  case STREW_COMBINE_##name:                                                           \
    if (COMBINE_BIT(name) & (COMBINE_BIT(LAST) | COMBINE_BIT(FIRST) | SKIPPED)) break; \
    return T(loop_of)(form, STREW_COMBINE_##name, arguments);
    STREW_COMBINES(CASE)
#undef CASE
  }
  assert(!"kernels.c chose a type that lacks this combine");
  __builtin_trap();
#endif
}

static int64_t T(scalars)(const strew_updates *u) { return T(loop)(FORM_SCALARS, u->combine, u); }
static int64_t T(rows)(const strew_updates *u) {
  prefetch_first_rows(u, sizeof(ACCUMULATOR), sizeof(ELEMENT));
  return T(loop)(FORM_ROWS, u->combine, u);
}
static int64_t T(grid)(const strew_grid_updates *g) {
  return T(loop)(FORM_GRID, g->updates.combine, g);
}

#ifndef IS_COPY
static void T(runs)(const strew_runs *runs) { T(loop)(FORM_RUNS, runs->combine, runs); }
#endif
#if !defined(IS_COPY) && !defined(IS_COMPLEX) && !defined(IS_RARE)
#define HAS_EXTREMES
#include "cpu/kernels/extremes.inc"
#endif
#if defined(IS_FLOAT) && !defined(WIDEN_VECTOR)
#define HAS_WEIGHTS
#include "cpu/kernels/weighted.inc"
#endif

const strew_loops PER_ISA(JOIN(loops, NAME)) = {
    .scalars = T(scalars),
    .rows = T(rows),
    .grid = T(grid),
#ifndef IS_COPY
    .runs = T(runs),
#endif
#ifdef HAS_WEIGHTS
    .weighted_sum = T(weighted_sum),
#endif
#ifdef HAS_EXTREMES
    .extremes = T(extremes),
#endif
};

#undef T
#undef NAME
#undef ELEMENT
#undef IS_COPY
#undef GATHERS
#undef STEPS
#undef ACCUMULATOR
#undef WIDEN
#undef WIDEN_VECTOR
#undef IS_FLOAT
#undef IS_COMPLEX
#undef IS_BOOL
#undef SKIPPED
#undef IS_RARE
#undef HAS_EXTREMES
#undef HAS_WEIGHTS
