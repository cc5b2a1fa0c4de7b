/* Compiles the folds of integers and bool. */
#include "cuda/kernels/launch_fold.h"

namespace strew {

bool fold_integers(const Folding &folding) {
  const strew_problem &problem = folding.job.problem;
  const auto fold = [&](auto format) {
    using Rule = AnyRule<decltype(format)>;
    constexpr size_t kBytes = sizeof(typename Rule::Element);
    constexpr bool kIsCommon = kBytes >= 4 && kBytes == sizeof(typename Rule::Accumulator);
    launch_fold<kIsCommon ? kVectors : kNoExtras>(folding, Rule(*problem.reduction));
  };
  return ExactFormats::find(format_of(problem), fold) ||
         WideFormats::find(format_of(problem), fold);
}

} // namespace strew
