/* Compiles the folds that also find the position of a min or a max. */
#include "cuda/kernels/launch_fold.h"

namespace strew {

bool fold_positions(const Folding &folding) {
  const strew_problem &problem = folding.job.problem;
  const auto fold = [&](auto format) {
    using Rule = PositionRule<decltype(format)>;
    constexpr bool kIsCommon = std::is_same_v<typename Rule::Element, float>;
    launch_fold<kIsCommon ? kVectors : kNoExtras>(folding, Rule(*problem.reduction));
  };
  return ExactFormats::find(format_of(problem), fold) ||
         FloatFormats::find(format_of(problem), fold);
}

} // namespace strew
