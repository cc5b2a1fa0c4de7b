/* Walks some of a problem's loops as one sequence of iterations. */
#ifndef STREW_CPU_NEST_H
#define STREW_CPU_NEST_H

#include "core/problem.h"

typedef struct strew_nest {
  const strew_loop *loops;
  int rank, terms;
  int64_t count;
  const strew_loop *inner; /* the last loop, or one of a single iteration */
} strew_nest;

/* Where an iteration lies in each operand, as byte offsets. */
typedef struct strew_place {
  int64_t table, values, initial;
  int64_t index[STREW_MAX_TERMS];
} strew_place;

extern const strew_place strew_origin;

strew_nest strew_nest_of(const strew_loop *loops, int rank, int terms);

/* Sets `at` to iteration `i`, counted from `base`. Returns how many iterations from there on differ
 * only in the inner loop. */
int64_t strew_nest_seek(const strew_nest *nest, int64_t i, const strew_place *base,
                        strew_place *at);

/* Moves `at` some iterations along a loop. */
static inline void strew_advance(strew_place *at, const strew_loop *loop, int terms,
                                 int64_t steps) {
  at->table += steps * loop->target;
  at->values += steps * loop->values;
  at->initial += steps * loop->data;
  for (int t = 0; t < terms; t++) at->index[t] += steps * loop->index[t];
}

/* A nest over a shape, with these strides as `table` and `values`. An ordered one keeps row-major
 * order; another follows the table's layout. */
strew_nest strew_nest_over(strew_loop *loops, int rank, const int64_t *shape, const int64_t *table,
                           const int64_t *values, bool ordered);

#endif
