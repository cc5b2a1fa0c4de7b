/* The float and complex reductions whose result is one of their items. */
#include "cuda/fold.h"

namespace strew {

void fold_selecting(Job &job, const Updates &updates) {
  const strew_dtype dtype = job.problem.dtype;
  const bool largest = job.problem.reduce == STREW_MAX;
  if (job.problem.reduce == STREW_ASSIGN) {
    if (dtype == STREW_FLOAT32) return fold(job, updates, Last<float>{});
    return fold(job, updates, Last<double>{});
  }
  if (dtype == STREW_COMPLEX64) {
    return fold(job, updates, ComplexExtreme<strew_complex64>{{}, {}, largest});
  }
  if (dtype == STREW_COMPLEX128) {
    return fold(job, updates, ComplexExtreme<strew_complex128>{{}, {}, largest});
  }
  with_format(dtype, [&](auto format) {
    fold_extreme(job, updates, FloatExtreme<decltype(format)>{{}, {}, largest});
  });
}

} // namespace strew
