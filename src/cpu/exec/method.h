/* How the CPU carries out a problem's reduction: which kernels, and what state they need. */
#ifndef STREW_CPU_EXEC_METHOD_H
#define STREW_CPU_EXEC_METHOD_H

#include "core/problem.h"
#include "cpu/kernels/kernels.h"

/* A cell that no update hits keeps its bits, and a mean needs a count. These are the ways to know,
 * from the cheapest. */
typedef enum strew_hits {
  STREW_HITS_IGNORED,
  /* A total that differs from the identity was hit, so only updates that are the identity need to
   * be counted. */
  STREW_HITS_INFERRED,
  STREW_HITS_COUNTED
} strew_hits;

/* How a problem that is not plain keeps its tallies. */
typedef struct strew_tally_method {
  const strew_tally_loops *loops;
  strew_tally_steps steps;
  strew_accumulator accumulator;
  strew_dtype widened_dtype; /* The values are widened from this type first, unless it is 0. */
  const strew_conversion *narrowing; /* It is NULL if the totals have the result's type. */
} strew_tally_method;

typedef struct strew_method {
  strew_combine combine;
  const strew_loops *loops;           /* These take the values as they lie, unless `is_staged`. */
  const strew_loops *staged_loops;    /* These take accumulators. They are NULL for a mere copy. */
  const strew_steps *steps;           /* It is NULL for a mere copy. */
  const strew_conversion *conversion; /* It is NULL if elements are accumulators as they are. */
  int64_t accumulator_bytes;          /* This is the size of a whole tally, if there are tallies. */
  bool is_staged;    /* Values are converted and lifted into a small buffer first. */
  bool is_stateless; /* Each update can be applied to the target itself, and that is all. */
  bool reorders;
  strew_hits hits; /* This is for accumulators that are kept apart from the target. */
  bool has_identity;
  bool starts_from_first; /* With nothing else to start from, a first hit sets its total. */
  bool needs_numbers;     /* The result depends on where each update stood in its batch. */
  char identity[STREW_MAX_ELEMENT_BYTES];
  strew_tally_method tally; /* It is all zeros for a plain problem. */
} strew_method;

void strew_method_init(strew_method *method, const strew_kernels *kernels,
                       const strew_problem *problem);

#endif
