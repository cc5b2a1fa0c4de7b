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

/* The tree keeps the members in order, so it also serves a reduction that only selects one. */
inline bool may_use_tree(const strew_problem &problem) {
  return strew_may_reorder(problem.reduction, problem.dtype, problem.any_order) ||
         strew_is_extreme(problem.reduction) || strew_is_assignment(problem.reduction);
}

template <class Rule, int kWidth>
Tree grow_tree(Device &device, Fold<Rule, kWidth> fold) {
  const Groups &groups = fold.operands.updates.groups;
  Tree &tree = fold.tree;
  tree.fan_in_bits = device.thresholds.fan_in_bits;
  fold.grows_tree = true;
  for (; tree.top < Tree::kMostLevels; tree.top++) {
    const int shift = (tree.top + 1) * tree.fan_in_bits;
    if (groups.longest >> shift < 2) break;
    fold.map = ThreadMap(groups.updates >> shift, fold.operands.strips.count, false);
    tree.levels[tree.top + 1] =
        device.allocate<typename Fold<Rule, kWidth>::Partial>(fold.map.count);
    device.launch(fold.map.count, fold);
  }
  return tree;
}

inline HotGroups allocate_hot_groups(Device &device, const Job &job, const Groups &groups) {
  constexpr int64_t kSectorBytes = 32; /* A scattered load moves at least this much. */
  const Thresholds &thresholds = job.thresholds;
  const int64_t slice_bytes = std::max(job.layout.slice_bytes(), kSectorBytes);
  const auto bytes = static_cast<strew_int128>(groups.updates) * slice_bytes;
  const int64_t shortest = std::max(thresholds.shortest_hot,
                                    static_cast<int64_t>(bytes / thresholds.bytes_per_hot_update));
  if (groups.longest < shortest) return {};
  return {shortest, device.allocate_word(0), device.allocate<int64_t>(groups.updates / shortest)};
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

  Operands operands = {updates, target, slice.cut(kWidth * kElementBytes),
                       job.problem.include_self};
  Fold<Rule, kWidth> fold = {operands, rule, job.problem.positions};
  if (may_use_tree(job.problem)) {
    fold.tree = grow_tree(device, fold);
  } else if ((kExtras & kChains) != 0) {
    fold.hot = allocate_hot_groups(device, job, updates.groups);
  }
  fold.map = operands.strips.map(updates.groups.count, kTarget, job.layout.keys.unit);
  writes.add(fold.map.count, fold);

  if constexpr ((kExtras & kChains) != 0) {
    if (!fold.hot.count) return;
    operands.strips = slice.cut(kElementBytes);
    const int64_t tasks_per_group = strew_divide_up(operands.strips.count, Chain<Rule>::kColumns);
    const int64_t most_tasks = updates.groups.updates / fold.hot.shortest * tasks_per_group;
    writes.add_blocks({std::min(most_tasks, job.thresholds.most_blocks)},
                      Chain<Rule>{operands, rule, fold.hot, tasks_per_group});
  }
}

} // namespace strew

#endif
