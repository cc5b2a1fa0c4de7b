/* The kernel that reduces groups: a thread for each group and strip folds that group's updates in
 * order.
 *
 * A long group would keep its thread busy long after the rest had finished. If the reduction is
 * associative, runs of updates are therefore folded beforehand, into a tree of partial results.
 * Otherwise the kernel's first blocks take the group, as chain.h describes. */
#ifndef STREW_CUDA_KERNELS_FOLD_H
#define STREW_CUDA_KERNELS_FOLD_H

#include "cuda/kernels/chain.h"

namespace strew {

/* Node n of level l holds updates [n * span(l), (n + 1) * span(l)), if they are all of one group.
 * Level 0 is the updates themselves. */
struct Tree {
  static constexpr int kMostLevels = 6;

  int fan_in_bits;
  int top;
  void *levels[kMostLevels + 1];

  STREW_KERNEL int shift(int level) const { return level * fan_in_bits; }
  STREW_KERNEL int64_t span(int level) const { return int64_t{1} << shift(level); }

  /* Rounds the number of an update up to the start of a node of `level`. */
  STREW_KERNEL int64_t round_up(int64_t update, int level) const {
    return (update + span(level) - 1) >> shift(level) << shift(level);
  }
};

template <class Rule, int kWidth, bool kHasChains>
struct Fold {
  using Element = typename Rule::Element;
  using Strip = Pack<Element, kWidth>;

  struct alignas(kWidth > 1 ? kVectorBytes : alignof(typename Rule::Accumulator)) Partial {
    typename Rule::Accumulator totals[kWidth];
  };

  /* A fold starts from its first member, since not every reduction has an identity. */
  struct Running {
    Partial partial = {};
    bool started = false;
  };

  static constexpr int kThreads = kFoldThreads;
  static constexpr int kBlocksAtOnce = Rule::kWeighs && Rule::kPicksSteps ? 2 : 3;
  /* The registers that this leaves each thread hold so many updates. */
  static constexpr int kLoads =
      sizeof(Partial) <= kVectorBytes && !Rule::kWeighs ? 6 : kLoadsInFlight;

  /* Only a launch with hot blocks adds the shared memory of a Chain. */
  struct alignas(kVectorBytes) Shared {};
  static constexpr size_t kChainBytes = sizeof(typename Chain<Rule, kWidth>::Shared);

  Operands operands;
  Rule rule;
  int64_t *positions;
  ThreadMap map = {};
  Tree tree = {};
  HotGroups hot = {};
  bool grows_tree = false; /* Each row is then a node of level `tree.top + 1`, and not a group. */

  STREW_KERNEL bool aligned() const { return kWidth > 1 || operands.strips.aligned; }

  STREW_KERNEL void operator()(Block<kThreads> block, Shared &shared) const {
    if constexpr (kHasChains) {
      if (block.number < hot.blocks) {
        using Chains = Chain<Rule, kWidth>;
        return Chains{operands, rule, hot}(
            block, *reinterpret_cast<typename Chains::Shared *>(&shared + 1));
      }
    }
    block.prepare([&](int thread) {
      const int64_t item = (block.number - hot.blocks) * kThreads + thread;
      if (item < map.count) fold_item(item);
    });
  }

  Grid grid() const {
    return {hot.blocks + strew_divide_up(map.count, kThreads), hot.blocks ? kChainBytes : 0};
  }

  STREW_KERNEL void fold_item(int64_t item) const {
    assert(kWidth == 1 || operands.strips.aligned);
    const Groups &groups = operands.updates.groups;
    const ThreadMap::Place place = map.at(item);
    const Operands::Column column = operands.column(place.strip);
    const Groups::Span span = grows_tree ? span_of_node(place.row) : groups.span(place.row);
    if (span.is_empty()) {
      if (grows_tree || !operands.target.copies_data) return;
      const auto kept = operands.data<Strip>(place.row, column, aligned());
      return store(operands.cell(place.row, column), kept, aligned());
    }
    if (span.end - span.begin >= hot.shortest) return;

    const int64_t key = grows_tree ? 0 : groups.key(place.row, span);
    Running running;
    if (!grows_tree && operands.include_self) {
      absorb(running, lift(operands.data<Strip>(key, column, aligned()), -1));
    }
    fold_span(running, span, column);
    if (grows_tree) {
      *node(tree.top + 1, place.row, column) = running.partial;
    } else {
      write(running.partial, key, span.end - span.begin + operands.include_self, column);
    }
  }

  /* The span is empty unless the node lies within one group. */
  STREW_KERNEL Groups::Span span_of_node(int64_t number) const {
    const Groups &groups = operands.updates.groups;
    const int64_t begin = number << tree.shift(tree.top + 1);
    const int64_t end = begin + tree.span(tree.top + 1);
    const int64_t key = groups.keys[begin];
    return {begin, key < groups.key_count && key == groups.keys[end - 1] ? end : begin};
  }

  STREW_KERNEL Partial *node(int level, int64_t number, const Operands::Column &column) const {
    assert(level >= 1 && level <= Tree::kMostLevels && tree.levels[level]);
    return static_cast<Partial *>(tree.levels[level]) + number * operands.strips.count +
           column.strip;
  }

  STREW_KERNEL Partial lift(const Strip &strip, int64_t position) const {
    Partial partial;
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) partial.totals[k] = rule.lift(strip.elements[k], position);
    return partial;
  }

  STREW_KERNEL void absorb(Running &running, const Partial &later) const {
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) {
      auto &total = running.partial.totals[k];
      total = running.started ? rule.combine(total, later.totals[k]) : later.totals[k];
    }
    running.started = true;
  }

  /* Covers the span with the largest nodes that fit in it, and folds them from left to right. */
  STREW_KERNEL void fold_span(Running &running, Groups::Span span,
                              const Operands::Column &column) const {
    while (!span.is_empty()) {
      int level = 0;
      int64_t stop = span.end;
      for (; level < tree.top; level++) {
        const int64_t above = tree.round_up(span.begin, level + 1);
        if (above + tree.span(level + 1) > span.end) break;
        if (above == span.begin) continue;
        stop = above;
        break;
      }
      const int shift = tree.shift(level);
      if (level == 0) {
        fold_updates(running, span.begin, stop, column);
      } else {
        fold_nodes(running, level, span.begin >> shift, stop >> shift, column);
      }
      span.begin = stop >> shift << shift;
    }
  }

  STREW_KERNEL void fold_updates(Running &running, int64_t begin, int64_t end,
                                 const Operands::Column &column) const {
    const Groups &groups = operands.updates.groups;
    int64_t slots[kLoads];
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) slots[j] = groups.slot(at_most(begin + j, end - 1));
    for (int64_t first = begin; first < end; first += kLoads) {
      int64_t own_slots[kLoads];
      Element weights[kLoads];
      Strip strips[kLoads];
      STREW_UNROLL
      for (int j = 0; j < kLoads; j++) {
        own_slots[j] = slots[j];
        strips[j] = load<Strip>(operands.value(slots[j], column), aligned());
        weights[j] = operands.weight<Rule>(at_most(first + j, end - 1));
      }
      /* The next slots arrive with these values, so each round waits for memory only once. */
      if (first + kLoads < end) {
        STREW_UNROLL
        for (int j = 0; j < kLoads; j++) {
          slots[j] = groups.slot(at_most(first + kLoads + j, end - 1));
        }
      }
      STREW_UNROLL
      for (int j = 0; j < kLoads; j++) {
        if (first + j >= end) break;
        absorb(running, lift(Operands::weigh<Rule>(strips[j], weights[j]), own_slots[j]));
      }
    }
  }

  STREW_KERNEL void fold_nodes(Running &running, int level, int64_t begin, int64_t end,
                               const Operands::Column &column) const {
    constexpr int kAtOnce = sizeof(Partial) <= kVectorBytes ? kLoadsInFlight : 1;
    STREW_NO_UNROLL
    for (int64_t first = begin; first < end; first += kAtOnce) {
      Partial nodes[kAtOnce];
      STREW_UNROLL
      for (int j = 0; j < kAtOnce; j++)
        nodes[j] = *node(level, at_most(first + j, end - 1), column);
      STREW_UNROLL
      for (int j = 0; j < kAtOnce; j++) {
        if (first + j < end) absorb(running, nodes[j]);
      }
    }
  }

  STREW_KERNEL void write(const Partial &partial, int64_t key, int64_t count,
                          const Operands::Column &column) const {
    char *cell = operands.cell(key, column);
    Strip strip;
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) {
      strip.elements[k] = rule.finish(partial.totals[k], count);
      if constexpr (Rule::kFindsPositions) {
        const int64_t element = (cell - operands.target.cells.first) / int64_t{sizeof(Element)};
        positions[element + k] = partial.totals[k].position;
      }
    }
    store(cell, strip, aligned());
  }
};

} // namespace strew

#endif
