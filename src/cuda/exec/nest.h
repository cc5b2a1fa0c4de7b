/* Turns the number of an iteration into coordinates, and those into offsets. */
#ifndef STREW_CUDA_EXEC_NEST_H
#define STREW_CUDA_EXEC_NEST_H

#include <array>

#include "cuda/exec/divisor.h"

namespace strew {

/* Loops with N strides each. */
template <int N>
class Nest {
 public:
  struct Offsets {
    int64_t of[N];
  };

  /* Adds a loop outside all the others. */
  void wrap(int64_t count, const std::array<int64_t, N> &strides) {
    if (count == 1) return;
    if (continues_outermost(strides)) {
      Divisor &outermost = loops_[rank_ - 1].count;
      outermost = Divisor(outermost.value() * count);
      return;
    }
    assert(rank_ <= STREW_MAX_RANK);
    loops_[rank_].count = Divisor(count);
    std::copy(strides.begin(), strides.end(), loops_[rank_].strides);
    rank_++;
  }

  /* The offsets of the i-th iteration. The outermost loop needs no division. */
  STREW_KERNEL Offsets at(int64_t i) const {
    Offsets offsets = {};
    int loop = 0;
    STREW_NO_UNROLL
    for (; loop < rank_ - 1; loop++) {
      const Divisor::Result split = loops_[loop].count.divide(i);
      advance(offsets, loop, split.remainder);
      i = split.quotient;
    }
    advance(offsets, loop, i);
    return offsets;
  }

 private:
  bool continues_outermost(const std::array<int64_t, N> &strides) const {
    if (rank_ == 0) return false;
    const auto &outermost = loops_[rank_ - 1];
    for (int k = 0; k < N; k++) {
      if (strides[k] != outermost.strides[k] * outermost.count.value()) return false;
    }
    return true;
  }

  STREW_KERNEL void advance(Offsets &offsets, int loop, int64_t iterations) const {
    STREW_UNROLL
    for (int k = 0; k < N; k++) offsets.of[k] += iterations * loops_[loop].strides[k];
  }

  int rank_ = 0;
  /* The innermost comes first. The extra loop is for the parts of an element. */
  struct {
    Divisor count;
    int64_t strides[N];
  } loops_[STREW_MAX_RANK + 1] = {};
};

} // namespace strew

#endif
