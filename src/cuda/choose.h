/* Which strategy runs which problem. */
#ifndef STREW_CUDA_CHOOSE_H
#define STREW_CUDA_CHOOSE_H

#include "cuda/strategies/strategy.h"

namespace strew {

/* `probe` may force a strategy, or be NULL. */
const Strategy &choose(const Job &job, const strew_probe *probe);

} // namespace strew

#endif
