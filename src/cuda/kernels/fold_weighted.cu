/* Compiles the folds of propagate's weighted updates. */
#include "cuda/kernels/launch_fold.h"

namespace strew {

bool fold_weighted(const Folding &folding) {
  const strew_reduction &reduction = *folding.job.problem.reduction;
  return Formats<Float32, Float64>::find(format_of(folding.job.problem), [&](auto format) {
    using Sum = SumRule<decltype(format)>;
    using Any = AnyRule<decltype(format)>;
    if (is_sum_or_mean(reduction)) {
      launch_fold<kChains | kVectors>(folding, Weighted<Sum>{Sum(reduction)});
    } else {
      launch_fold<kChains | kVectors>(folding, Weighted<Any>{Any(reduction)});
    }
  });
}

} // namespace strew
