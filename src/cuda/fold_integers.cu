/* Every reduction of integers and bool. */
#include "cuda/fold.h"

namespace strew {
namespace {

template <class Unsigned>
void fold_as(Job &job, const Updates &updates) {
  const bool is_bool = job.problem.dtype == STREW_BOOL;
  const auto ones = static_cast<Unsigned>(-1);
  const auto sign = static_cast<Unsigned>(strew_is_signed(job.problem.dtype) ? ones / 2 + 1 : 0);
  strew_reduce reduce = job.problem.reduce;
  if (is_bool && reduce == STREW_ADD) reduce = STREW_MAX;
  if (is_bool && reduce == STREW_MUL) reduce = STREW_MIN;

  if (reduce == STREW_MEAN) return fold(job, updates, IntegerMean<Unsigned>{{}, sign, is_bool});
  if (reduce == STREW_ADD || reduce == STREW_MUL) {
    return fold(job, updates, Wrapping<Unsigned>{{}, reduce == STREW_MUL});
  }
  const auto flip = static_cast<Unsigned>(reduce == STREW_MAX ? sign ^ ones : sign);
  fold_extreme(job, updates, IntegerExtreme<Unsigned>{{}, flip, is_bool});
}

} // namespace

void fold_integers(Job &job, const Updates &updates) {
  switch (strew_dtype_bytes(job.problem.dtype)) {
    case 1:
      return fold_as<uint8_t>(job, updates);
    case 2:
      return fold_as<uint16_t>(job, updates);
    case 4:
      return fold_as<uint32_t>(job, updates);
    default:
      return fold_as<uint64_t>(job, updates);
  }
}

} // namespace strew
