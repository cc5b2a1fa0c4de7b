/* The ways to run a problem. Each is in the file that has its name. */
#ifndef STREW_CUDA_STRATEGIES_STRATEGY_H
#define STREW_CUDA_STRATEGIES_STRATEGY_H

#include "cuda/exec/writes.h"
#include "cuda/index/entries.h"

namespace strew {

struct Strategy {
  const char *name;
  /* Whether it gives the right result. choose.cu decides whether it is also a fast way. */
  bool (*can_run)(const Job &job);
  /* Does the work that touches only scratch, and returns the rest. */
  Prepared (*prepare)(Device &device, const Job &job, const Entries &entries);
  EntryOrder entry_order = EntryOrder::kAsInMemory;
  /* Whether it can see to a deferred check on its own. NULL means never. */
  bool (*takes_check)(const Job &job) = nullptr;
};

extern const Strategy kGather, kStore, kPlanned, kWinner, kVectorAtomic, kAtomic, kLanes, kTiles,
    kSorted;

} // namespace strew

#endif
