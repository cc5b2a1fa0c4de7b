/* The one place where a problem's output is written. */
#ifndef STREW_CUDA_EXEC_COMMIT_H
#define STREW_CUDA_EXEC_COMMIT_H

#include "cuda/exec/writes.h"
#include "cuda/index/entries.h"

namespace strew {

/* Launches a strategy's writes, unless an index is bad or this is a dry run. */
void commit(const Device &device, const Job &job, const Entries &entries, const Prepared &prepared);

} // namespace strew

#endif
