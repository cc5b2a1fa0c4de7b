/* Compiles the folds of float and complex numbers. */
#include "cuda/kernels/launch_fold.h"

namespace strew {

bool fold_floats(const Folding &folding) {
  return find_inexact_rule(folding.job.problem, [&](const auto &rule) {
    constexpr bool kIsReal = std::is_arithmetic_v<typename std::decay_t<decltype(rule)>::Element>;
    launch_fold<kChains | (kIsReal ? kVectors : kNoExtras)>(folding, rule);
  });
}

} // namespace strew
