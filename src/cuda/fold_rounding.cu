/* Float and complex sums, means and products. */
#include "cuda/fold.h"

namespace strew {

void fold_rounding(Job &job, const Updates &updates) {
  with_rounding_rule(job.problem, [&](const auto &rule) { fold(job, updates, rule); });
}

} // namespace strew
