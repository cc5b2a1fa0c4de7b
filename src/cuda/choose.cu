#include "cuda/choose.h"

namespace strew {
namespace {

bool always(const Job & /*job*/) { return true; }

bool is_small(const Job &job) {
  return job.layout.entries() * job.layout.slice_bytes() <= job.thresholds.small_bytes;
}

bool suits_vector_atomic(const Job &job) {
  const Layout &layout = job.layout;
  const bool is_modest =
      layout.slice_bytes() <= job.thresholds.uncontended_slice_bytes ||
      layout.entries() * layout.slice_bytes() <= job.thresholds.uncontended_bytes;
  return is_small(job) ||
         (is_modest && layout.entries() / kUncontendedEntriesPerKey <= layout.keys.count);
}

bool is_small_or_narrow(const Job &job) {
  return is_small(job) || job.layout.slice_bytes() < job.thresholds.wide_slice_bytes;
}

bool has_many_or_short_lanes(const Job &job) {
  return job.layout.lanes >= job.thresholds.many_threads ||
         job.layout.entries_per_lane <= job.thresholds.few_updates;
}

/* Atomics beat them wherever the order is free. */
bool suits_tiles(const Job &job) {
  const bool is_tiny = job.layout.entries() <= job.thresholds.tile_entries;
  return is_tiny ||
         (!kAtomic.can_run(job) && !(kLanes.can_run(job) && job.layout.entries_per_lane == 1));
}

struct Candidate {
  const Strategy *strategy;
  bool (*suits)(const Job &);
};

/* A scatter takes the first of these that can run it and suits it. The last one takes any. */
constexpr Candidate kCandidates[] = {
    {&kStore, always},
    {&kPlanned, always},
    {&kTiles, suits_tiles},
    {&kWinner, always},
    {&kVectorAtomic, suits_vector_atomic},
    {&kAtomic, is_small_or_narrow},
    {&kLanes, has_many_or_short_lanes},
    {&kSorted, always},
};

/* Only the strategies that reduce whole groups can keep tallies. */
bool can_run(const Strategy &strategy, const Job &job) {
  const bool keeps_tallies = &strategy == &kPlanned || &strategy == &kSorted;
  return (keeps_tallies || strew_is_plain(&job.problem)) && strategy.can_run(job);
}

} // namespace

const Strategy &choose(const Job &job, const strew_probe *probe) {
  if (kGather.can_run(job)) return kGather;
  const auto is_forced = [&](const Strategy &strategy) {
    return probe && probe->force_strategy && std::strcmp(probe->force_strategy, strategy.name) == 0;
  };
  for (const auto &[strategy, suits] : kCandidates) {
    if (is_forced(*strategy) && can_run(*strategy, job)) return *strategy;
  }
  const Candidate *first = kCandidates;
  while (!can_run(*first->strategy, job) || !first->suits(job)) first++;
  return *first->strategy;
}

} // namespace strew
