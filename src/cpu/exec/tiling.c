#include "cpu/exec/tiling.h"

/* An operand is a term's number, or one of these. */
enum { VALUES = -1, TARGET = -2 };

static int64_t stride_of(const strew_loop *loop, int operand) {
  return operand == TARGET ? loop->target : operand == VALUES ? loop->values : loop->index[operand];
}

/* The outermost loop that a tile moves along. */
static int first_loop(const strew_tiling *tiling) {
  return tiling->outer.rank - (tiling->length > tiling->period);
}

static bool has_one_stride(const strew_nest *nest, const strew_tiling *tiling, int operand) {
  for (int l = first_loop(tiling); l < nest->rank - 1; l++) {
    const strew_loop *inner = &nest->loops[l + 1];
    /* Unsigned, because the product may overflow where it does not match. */
    uint64_t span = (uint64_t)stride_of(inner, operand) * (uint64_t)inner->count;
    if ((uint64_t)stride_of(&nest->loops[l], operand) != span) return false;
  }
  return true;
}

static void list_offsets(const strew_nest *nest, const strew_tiling *tiling, int operand,
                         int64_t unit, int64_t *list) {
  int64_t done = 1;
  list[0] = 0;
  for (int l = nest->rank - 1; l >= first_loop(tiling); l--) {
    int64_t end = l < tiling->outer.rank ? tiling->length : done * nest->loops[l].count;
    int64_t step = stride_of(&nest->loops[l], operand) / unit;
    for (int64_t i = done; i < end; i++) list[i] = list[i - done] + step;
    done = end;
  }
}

static strew_offsets *offsets_of(strew_tiling *tiling, int operand) {
  return operand == VALUES ? &tiling->values : &tiling->index[operand];
}

void strew_tile_nest(const strew_executor *executor, const strew_nest *nest, bool whole_periods,
                     strew_tiling *tiling) {
  int64_t tile = executor->thresholds.tile;
  int outer = nest->rank, lists = 0;
  tiling->period = 1;
  if (whole_periods || (nest->rank > 1 && nest->inner->count < tile / 4)) {
    while (outer > 0 && nest->loops[outer - 1].count <= tile / tiling->period) {
      tiling->period *= nest->loops[--outer].count;
    }
  }
  tiling->outer = strew_nest_of(nest->loops, outer, nest->terms);
  int64_t repeats = tiling->period > 1 ? tile / tiling->period : tile;
  tiling->length = tiling->period * strew_min(tiling->outer.inner->count, repeats);
  for (int operand = VALUES; operand < nest->terms; operand++) {
    *offsets_of(tiling, operand) = (strew_offsets){stride_of(nest->inner, operand), NULL};
    lists += tiling->period > 1 && !has_one_stride(nest, tiling, operand);
  }
  int64_t *list = lists ? strew_allocate_list(executor, lists * tiling->length) : NULL;
  for (int operand = VALUES; list && operand < nest->terms; operand++) {
    if (has_one_stride(nest, tiling, operand)) continue;
    list_offsets(nest, tiling, operand, 1, list);
    offsets_of(tiling, operand)->list = list;
    list += tiling->length;
  }
}

void strew_list_target_offsets(const strew_nest *nest, const strew_tiling *tiling, int64_t unit,
                               int64_t *list) {
  list_offsets(nest, tiling, TARGET, strew_max(unit, 1), list);
}

int64_t strew_seek_span(const strew_tiling *tiling, const strew_place *base, int64_t first,
                        int64_t end, strew_span *span) {
  int64_t period = tiling->period, turn = period > 1 ? first / period : first;
  span->phase = first - turn * period;
  int64_t left = strew_nest_seek(&tiling->outer, turn, base, &span->at) * period - span->phase;
  left = strew_min(left, end - first);
  span->count = strew_min(left, tiling->length - span->phase);
  return left;
}
