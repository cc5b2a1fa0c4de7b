/* Division of a non-negative int64 by multiplying, since a GPU has no instruction to divide. */
#ifndef STREW_CUDA_EXEC_DIVISOR_H
#define STREW_CUDA_EXEC_DIVISOR_H

#include "core/numbers.h"
#include "cuda/platform/platform.h"

namespace strew {

class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int64_t divisor) : divisor_(divisor), shift_(strew_bits_for(divisor)) {
    assert(divisor > 0);
    const __uint128_t excess = (uint64_t{1} << shift_) - static_cast<uint64_t>(divisor);
    magic_ = static_cast<uint64_t>((excess << 64) / static_cast<uint64_t>(divisor)) + 1;
  }

  int64_t value() const { return divisor_; }

  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  STREW_KERNEL Result divide(int64_t n) const {
    assert(n >= 0);
    const auto quotient = static_cast<int64_t>((platform::multiply_high(n, magic_) + n) >> shift_);
    return {quotient, n - quotient * divisor_};
  }

 private:
  int64_t divisor_;
  uint64_t magic_;
  int shift_;
};

} // namespace strew

#endif
