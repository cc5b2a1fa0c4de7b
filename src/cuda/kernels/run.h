/* Folds a run of members that wait in shared memory. */
#ifndef STREW_CUDA_KERNELS_RUN_H
#define STREW_CUDA_KERNELS_RUN_H

#include "cuda/platform/platform.h"

namespace strew {

/* Each step waits for the one before, so nothing else may: the next members are read while these
 * are combined. */
template <class Rule, class Accumulator, class Element>
STREW_KERNEL Accumulator fold_run(const Rule &rule, Accumulator total, const Element *members,
                                  int stride, int count) {
  constexpr int kAhead = sizeof(Element) <= 8 ? 8 : 2;
  if (count >= 2 * kAhead) {
    Element ahead[kAhead];
    STREW_UNROLL
    for (int j = 0; j < kAhead; j++, members += stride) ahead[j] = *members;
    for (count -= kAhead; count >= 2 * kAhead; count -= 2 * kAhead) {
      STREW_UNROLL
      for (int j = 0; j < 2 * kAhead; j++, members += stride) {
        total = rule.combine(total, rule.lift(ahead[j % kAhead], 0));
        ahead[j % kAhead] = *members;
      }
    }
    STREW_UNROLL
    for (const Element member : ahead) total = rule.combine(total, rule.lift(member, 0));
  }
  for (; count > 0; count--, members += stride) total = rule.combine(total, rule.lift(*members, 0));
  return total;
}

} // namespace strew

#endif
