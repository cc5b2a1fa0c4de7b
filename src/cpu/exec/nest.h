/* Walks some of a problem's loops as one sequence of iterations. */
#ifndef STREW_CPU_EXEC_NEST_H
#define STREW_CPU_EXEC_NEST_H

#include "core/problem.h"

typedef struct strew_nest {
  const strew_loop *loops;
  int rank, terms;
  int64_t count;
  const strew_loop *inner; /* This is the last loop, or one of a single iteration. */
} strew_nest;

/* Where an iteration lies in each operand, as byte offsets. */
typedef struct strew_place {
  int64_t target, values, weights, data;
  int64_t index[STREW_MAX_TERMS];
} strew_place;

extern const strew_place strew_origin;
extern const strew_loop strew_one_iteration;

static inline strew_nest strew_nest_of(const strew_loop *loops, int rank, int terms) {
  strew_nest nest = {loops, rank, terms, 1, rank > 0 ? &loops[rank - 1] : &strew_one_iteration};
  for (int l = 0; l < rank; l++) nest.count *= loops[l].count;
  return nest;
}

/* Sets `at` to iteration `i`, counted from `base`. Returns how many iterations from there on differ
 * only in the inner loop. */
int64_t strew_nest_seek(const strew_nest *nest, int64_t i, const strew_place *base,
                        strew_place *at);

/* Moves `at` some iterations along a loop. */
static inline void strew_advance(strew_place *at, const strew_loop *loop, int terms,
                                 int64_t steps) {
  at->target += steps * loop->target;
  at->values += steps * loop->values;
  at->weights += steps * loop->weights;
  at->data += steps * loop->data;
  for (int t = 0; t < terms; t++) at->index[t] += steps * loop->index[t];
}

/* A nest over a shape that has one or two arrays, whose strides go in `values` and `target`. An
 * ordered nest keeps row-major order, and another follows the layout of `target`. */
strew_nest strew_nest_over(strew_loop *loops, int rank, const int64_t *shape, const int64_t *target,
                           const int64_t *values, bool ordered);

/* Moves loop `from` to the end of the first `count`, and keeps the order of the others. */
void strew_move_loop_last(strew_loop *loops, int count, int from);

/* Each turn of an inner loop costs a seek, so this puts the longest last if the last is short. */
void strew_lengthen_inner_loop(strew_loop *loops, int count);

#endif
