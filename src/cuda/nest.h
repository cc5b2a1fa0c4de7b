/* Turns a thread's number into coordinates, and those into offsets. */
#ifndef STREW_CUDA_NEST_H
#define STREW_CUDA_NEST_H

#include <array>

#include "cuda/call.h"

namespace strew {

/* Divides a non-negative int64 by multiplying, since a GPU has no instruction for division. */
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int64_t divisor) : divisor_(divisor), shift_(bit_width(divisor - 1)) {
    const __uint128_t excess = (uint64_t{1} << shift_) - static_cast<uint64_t>(divisor);
    magic_ = static_cast<uint64_t>((excess << 64) / static_cast<uint64_t>(divisor)) + 1;
  }

  int64_t value() const { return divisor_; }

  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  STREW_KERNEL Result divide(int64_t n) const {
    const auto quotient = static_cast<int64_t>((platform::multiply_high(n, magic_) + n) >> shift_);
    return {quotient, n - quotient * divisor_};
  }

 private:
  int64_t divisor_;
  uint64_t magic_;
  int shift_;
};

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

  STREW_KERNEL void advance(Offsets &offsets, int loop, int64_t steps) const {
    STREW_UNROLL
    for (int k = 0; k < N; k++) offsets.of[k] += steps * loops_[loop].strides[k];
  }

  int rank_ = 0;
  /* Innermost first. The extra loop is for the parts of an element. */
  struct {
    Divisor count;
    int64_t strides[N];
  } loops_[STREW_MAX_RANK + 1] = {};
};

/* Numbers the pairs of a row and a strip so that neighbouring threads touch neighbouring memory. */
class Spread {
 public:
  Spread() = default;
  Spread(int64_t rows, int64_t strips, bool rows_are_inner)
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

/* For kernels whose threads take kLoadsInFlight items each: the j-th item of a thread. A warp's
 * j-th items are consecutive. */
constexpr int kWarpThreads = 32;

STREW_KERNEL int64_t batch_item(int64_t thread, int j) {
  const int64_t lane = thread & (kWarpThreads - 1);
  return (thread - lane) * kLoadsInFlight + j * kWarpThreads + lane;
}

inline int64_t batch_threads(int64_t items) {
  return divide_up(items, kWarpThreads * kLoadsInFlight) * kWarpThreads;
}

STREW_KERNEL int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

} // namespace strew

#endif
