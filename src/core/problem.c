#include "core/problem.h"

#include <string.h>

#include "core/numbers.h"

static bool goes_before(const strew_loop *a, const strew_loop *b) {
  if (a->ordered || b->ordered) return !a->ordered;
  if (strew_abs(a->target) != strew_abs(b->target))
    return strew_abs(a->target) > strew_abs(b->target);
  return strew_abs(a->values) > strew_abs(b->values);
}

static bool continues(int64_t outer_stride, int64_t inner_stride, int64_t inner_count) {
  int64_t span;
  return !__builtin_mul_overflow(inner_stride, inner_count, &span) && span == outer_stride;
}

static bool can_merge(const strew_loop *outer, const strew_loop *inner, int terms) {
  bool can = outer->ordered == inner->ordered &&
             continues(outer->target, inner->target, inner->count) &&
             continues(outer->values, inner->values, inner->count) &&
             continues(outer->weights, inner->weights, inner->count) &&
             continues(outer->data, inner->data, inner->count);
  for (int t = 0; can && t < terms; t++) {
    can = continues(outer->index[t], inner->index[t], inner->count);
  }
  return can;
}

int strew_simplify_loops(strew_loop *loops, int count, int terms) {
  int sorted = 0;
  for (int i = 0; i < count; i++) {
    if (loops[i].count == 1) continue;
    int at = sorted++;
    if (at != i) loops[at] = loops[i];
    for (; at > 0 && goes_before(&loops[at], &loops[at - 1]); at--) {
      strew_loop moved = loops[at];
      loops[at] = loops[at - 1];
      loops[at - 1] = moved;
    }
  }
  int merged = 0;
  for (int i = 0; i < sorted; i++) {
    int64_t iterations = loops[i].count;
    if (merged > 0 && can_merge(&loops[merged - 1], &loops[i], terms)) {
      iterations *= loops[--merged].count;
    }
    if (merged != i) loops[merged] = loops[i];
    loops[merged++].count = iterations;
  }
  return merged;
}

void strew_problem_simplify(strew_problem *problem) {
  problem->loop_count =
      strew_simplify_loops(problem->loops, problem->loop_count, problem->term_count);
  problem->independent = 0;
  for (int l = 0; l < problem->loop_count; l++) problem->independent += !problem->loops[l].ordered;
}

void strew_problem_copy(strew_problem *to, const strew_problem *from) {
  memcpy(to, from, offsetof(strew_problem, terms) + (size_t)from->term_count * sizeof *from->terms);
  memcpy(to->loops, from->loops, (size_t)from->loop_count * sizeof *from->loops);
}

bool strew_loop_moves_index(const strew_loop *loop, int terms) {
  for (int t = 0; t < terms; t++) {
    if (loop->index[t] != 0) return true;
  }
  return false;
}

void strew_problem_report(const strew_problem *problem, strew_probe *probe) {
  if (!probe) return;
  probe->loop_count = problem->loop_count;
  for (int l = 0; l < problem->loop_count; l++) {
    const strew_loop *loop = &problem->loops[l];
    const char *independent = strew_loop_moves_index(loop, problem->term_count) ? "lanes" : "slice";
    probe->loops[l] = (strew_probe_loop){loop->ordered ? "updates" : independent, loop->count};
  }
}
