#include "cpu/exec/nest.h"

#include "core/numbers.h"

const strew_place strew_origin;
const strew_loop strew_one_iteration = {.count = 1};

int64_t strew_nest_seek(const strew_nest *nest, int64_t i, const strew_place *base,
                        strew_place *at) {
  at->target = base->target;
  at->values = base->values;
  at->weights = base->weights;
  at->data = base->data;
  for (int t = 0; t < nest->terms; t++) {
    at->index[t] = base->index[t];
    __asm__(""); /* There is nearly always one term, which a call to memcpy would dwarf. */
  }
  int64_t run = nest->inner->count;
  for (int l = nest->rank - 1; l >= 0 && i > 0; l--) {
    const strew_loop *loop = &nest->loops[l];
    int64_t turns = l > 0 ? strew_quotient(i, loop->count) : 0, steps = i - turns * loop->count;
    i = turns;
    if (loop == nest->inner) run -= steps;
    strew_advance(at, loop, nest->terms, steps);
  }
  return run;
}

strew_nest strew_nest_over(strew_loop *loops, int rank, const int64_t *shape, const int64_t *target,
                           const int64_t *values, bool ordered) {
  for (int d = 0; d < rank; d++) {
    loops[d].count = shape[d];
    loops[d].target = target[d];
    loops[d].values = values[d];
    loops[d].weights = loops[d].data = 0;
    loops[d].ordered = ordered;
  }
  return strew_nest_of(loops, strew_simplify_loops(loops, rank, 0), 0);
}

void strew_move_loop_last(strew_loop *loops, int count, int from) {
  if (from == count - 1) return;
  strew_loop moved = loops[from];
  for (int l = from; l < count - 1; l++) loops[l] = loops[l + 1];
  loops[count - 1] = moved;
}

void strew_lengthen_inner_loop(strew_loop *loops, int count) {
  enum { SHORT_LOOP = 16 };
  if (count < 2 || loops[count - 1].count >= SHORT_LOOP) return;
  int longest = count - 1;
  for (int l = count - 2; l >= 0; l--) {
    if (loops[l].count > loops[longest].count) longest = l;
  }
  strew_move_loop_last(loops, count, longest);
}
