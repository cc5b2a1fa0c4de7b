/* Which thread takes which part of the work. */
#ifndef STREW_CUDA_EXEC_THREAD_MAP_H
#define STREW_CUDA_EXEC_THREAD_MAP_H

#include "cuda/exec/divisor.h"
#include "cuda/thresholds.h"

namespace strew {

/* Numbers the pairs of a row and a strip so that neighbouring threads touch neighbouring memory. */
class ThreadMap {
 public:
  ThreadMap() = default;
  ThreadMap(int64_t rows, int64_t strips, bool rows_are_inner)
      : count(rows * strips),
        inner_(rows_are_inner ? rows : strips),
        rows_are_inner_(rows_are_inner) {}

  struct Place {
    int64_t row;
    int64_t strip;
  };

  STREW_KERNEL Place at(int64_t i) const {
    const Divisor::Result split = inner_.divide(i);
    return rows_are_inner_ ? Place{split.remainder, split.quotient}
                           : Place{split.quotient, split.remainder};
  }

  int64_t count;

 private:
  Divisor inner_;
  bool rows_are_inner_;
};

/* In some kernels each thread takes kLoadsInFlight items, and this gives its j-th. The j-th items
 * of a warp are consecutive, so that their loads coalesce. */
STREW_KERNEL int64_t nth_item(int64_t thread, int j) {
  const int64_t in_warp = thread & (kWarpThreads - 1);
  return (thread - in_warp) * kLoadsInFlight + j * kWarpThreads + in_warp;
}

/* How many threads such a kernel needs. */
inline int64_t threads_for(int64_t items) {
  return strew_divide_up(items, kWarpThreads * kLoadsInFlight) * kWarpThreads;
}

/* A thread that is past the last item loads that item again, which is cheaper than a branch. */
STREW_KERNEL int64_t at_most(int64_t item, int64_t last) { return item < last ? item : last; }

} // namespace strew

#endif
