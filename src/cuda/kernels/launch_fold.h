/* Sets up the kernels of fold.h and chain.h for one rule. */
#ifndef STREW_CUDA_KERNELS_LAUNCH_FOLD_H
#define STREW_CUDA_KERNELS_LAUNCH_FOLD_H

#include "cuda/exec/writes.h"
#include "cuda/kernels/fold.h"
#include "cuda/kernels/rules.h"

namespace strew {

/* All that a fold needs besides its rule. */
struct Folding {
  Device &device;
  const Job &job;
  Updates updates;
  Target target;
  Writes &writes;
};

/* Each returns false if it has no kernel for the problem. They are in separate files so that they
 * compile in parallel. */
[[nodiscard]] bool fold_floats(const Folding &folding);
[[nodiscard]] bool fold_integers(const Folding &folding);
[[nodiscard]] bool fold_positions(const Folding &folding);
[[nodiscard]] bool fold_tallies(const Folding &folding);
[[nodiscard]] bool fold_weighted(const Folding &folding);
/* `edges` has the slots that the groups had before the updates were arranged. */
[[nodiscard]] bool fold_edges(const Folding &folding, const Words &edges);

/* The tree keeps the members in order, so it also serves a reduction that only selects one. */
inline bool may_use_tree(const strew_problem &problem) {
  return strew_may_reorder(problem.reduction, problem.dtype, problem.any_order) ||
         strew_is_extreme(problem.reduction) || strew_is_assignment(problem.reduction);
}

template <class Kernel>
Tree grow_tree(Device &device, Kernel fold) {
  const Groups &groups = fold.operands.updates.groups;
  Tree &tree = fold.tree;
  tree.fan_in_bits = static_cast<int>(device.thresholds.fan_in_bits);
  fold.grows_tree = true;
  for (; tree.top < Tree::kMostLevels; tree.top++) {
    const int shift = (tree.top + 1) * tree.fan_in_bits;
    if (groups.longest >> shift < 2) break;
    fold.map = ThreadMap(groups.updates >> shift, fold.operands.strips.count, false);
    tree.levels[tree.top + 1] = device.allocate<typename Kernel::Partial>(fold.map.count);
    device.launch_blocks(fold.grid(), fold);
  }
  return tree;
}

inline HotGroups describe_hot_groups(const Folding &folding, const Strips &strips,
                                     int64_t strip_bytes, int width) {
  constexpr int64_t kSectorBytes = 32; /* A scattered load moves at least this much. */
  const Thresholds &thresholds = folding.job.thresholds;
  const Groups &groups = folding.updates.groups;
  const int64_t bytes =
      strew_mul_saturate(groups.updates, std::max(folding.job.layout.slice_bytes(), kSectorBytes));
  HotGroups hot;
  hot.shortest = int64_t{1} << strew_bits_for(
                     std::max(thresholds.shortest_hot, bytes / thresholds.bytes_per_hot_update));
  if (groups.longest < hot.shortest) return {};
  hot.most_bits = strew_bits_for(std::min<int64_t>(strips.count, kFoldThreads / width));
  hot.fewest_bits = std::min(hot.most_bits, strew_bits_for(kSectorBytes / strip_bytes));
  hot.most_phases = std::max<int64_t>(bytes / thresholds.bytes_per_phase, 1);
  hot.samples = strew_divide_up(groups.updates, hot.shortest);
  hot.turns = std::min(strew_divide_up(strips.count * strip_bytes, thresholds.turn_bytes),
                       std::max<int64_t>(INT32_MAX / hot.samples, 1));
  hot.blocks =
      std::min(hot.samples * hot.turns, thresholds.hot_blocks * folding.job.limits.multiprocessors);
  return hot;
}

/* Which kernels are compiled for a rule, besides the one that folds an element at a time. Without
 * them the result is the same, and only slower. */
enum Extras { kNoExtras = 0, kVectors = 1, kChains = 2 };

template <int kExtras, int kWidth = 1, class Rule>
void launch_fold(const Folding &folding, const Rule &rule) {
  constexpr int kElementBytes = sizeof(typename Rule::Element);
  const auto &[device, job, updates, target, writes] = folding;
  const Slice &slice = job.slice_of(target);
  if constexpr ((kExtras & kVectors) != 0 && kWidth * kElementBytes < kVectorBytes) {
    if (slice.widest_strip() == kVectorBytes) {
      return launch_fold<kExtras, kVectorBytes / kElementBytes>(folding, rule);
    }
  }

  constexpr bool kHasChains = (kExtras & kChains) != 0;
  const Strips strips = slice.cut(kWidth * kElementBytes);
  Fold<Rule, kWidth, kHasChains> fold = {
      {updates, target, strips, job.problem.include_self}, rule, job.problem.positions};
  if (may_use_tree(job.problem)) {
    fold.tree = grow_tree(device, fold);
  } else if (kHasChains) {
    fold.hot = describe_hot_groups(folding, strips, kWidth * kElementBytes, kWidth);
  }
  fold.map = strips.map(updates.groups.count, kTarget, job.layout.keys.unit);
  writes.add_blocks(fold.grid(), fold);
}

} // namespace strew

#endif
