/* Reduces groups: a thread for each group and strip folds that group's updates in order.
 *
 * A long group would keep its thread long after the rest had finished. Where the rule allows
 * regrouping, aligned runs of its updates are therefore folded beforehand, into a tree of partial
 * results. Where it does not, the group is handed to chain.h. */
#ifndef STREW_CUDA_FOLD_H
#define STREW_CUDA_FOLD_H

#include "cuda/chain.h"
#include "cuda/rules.h"

namespace strew {

/* Entry e of level l holds updates [e * span(l), (e + 1) * span(l)), if they are all of one group.
 * Level 0 is the updates themselves. */
struct Tree {
  static constexpr int kMostLevels = 4;

  int fan_in_bits;
  int top;
  void *levels[kMostLevels + 1];

  STREW_KERNEL int shift(int level) const { return level * fan_in_bits; }
  STREW_KERNEL int64_t span(int level) const { return int64_t{1} << shift(level); }

  /* The first entry of `level` that starts at or after an update. */
  STREW_KERNEL int64_t round_up(int64_t update, int level) const {
    return (update + span(level) - 1) >> shift(level) << shift(level);
  }
};

template <class Rule, int kWidth>
struct Fold {
  using Item = typename Rule::Item;
  using Strip = Pack<Item, kWidth>;

  struct Partial {
    typename Rule::Held held[kWidth];
  };

  /* There is no identity to start from: a reduction starts from its first item. */
  struct Running {
    Partial partial = {};
    bool started = false;
  };

  Reduction reduction;
  Rule rule;
  Spread spread;
  Tree tree;
  HotGroups hot;
  bool grows_tree; /* a row is an entry of level `tree.top + 1`, and not a group */
  int64_t *positions;

  STREW_KERNEL bool aligned() const { return kWidth > 1 || reduction.strips.aligned; }

  STREW_KERNEL void operator()(int64_t thread) const {
    const Groups &groups = reduction.updates.groups;
    const Spread::Place place = spread.at(thread);
    const Reduction::Column column = reduction.column(place.strip);
    const Groups::Span span = grows_tree ? span_of_entry(place.row) : groups.span(place.row);
    if (span.is_empty()) {
      if (grows_tree || !reduction.target.copies) return;
      const auto kept = reduction.initial<Strip>(place.row, column, aligned());
      return store(reduction.cell(place.row, column), kept, aligned());
    }
    if (span.end - span.begin >= hot.shortest) {
      if (place.strip == 0) hot.groups[platform::atomic_add(hot.count, uint64_t{1})] = place.row;
      return;
    }

    const int64_t key = grows_tree ? 0 : groups.key(place.row, span);
    Running running;
    if (!grows_tree && reduction.include_self) {
      absorb(running, lift(reduction.initial<Strip>(key, column, aligned()), -1));
    }
    fold_span(running, span, column);
    if (grows_tree) {
      *entry(tree.top + 1, place.row, column) = running.partial;
    } else {
      write(running.partial, key, span.end - span.begin + reduction.include_self, column);
    }
  }

  /* Empty unless the entry lies within one group. */
  STREW_KERNEL Groups::Span span_of_entry(int64_t number) const {
    const Groups &groups = reduction.updates.groups;
    const int64_t begin = number << tree.shift(tree.top + 1);
    const int64_t end = begin + tree.span(tree.top + 1);
    const int64_t key = groups.keys[begin];
    return {begin, key < groups.key_count && key == groups.keys[end - 1] ? end : begin};
  }

  STREW_KERNEL Partial *entry(int level, int64_t number, const Reduction::Column &column) const {
    return static_cast<Partial *>(tree.levels[level]) + number * reduction.strips.count +
           column.strip;
  }

  STREW_KERNEL Partial lift(const Strip &strip, int64_t position) const {
    Partial partial;
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) partial.held[k] = rule.lift(strip.items[k], position);
    return partial;
  }

  STREW_KERNEL void absorb(Running &running, const Partial &later) const {
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) {
      auto &held = running.partial.held[k];
      held = running.started ? rule.combine(held, later.held[k]) : later.held[k];
    }
    running.started = true;
  }

  /* Climbs the tree as far as alignment allows, and comes down again toward the end. */
  STREW_KERNEL void fold_span(Running &running, Groups::Span span,
                              const Reduction::Column &column) const {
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
        fold_entries(running, level, span.begin >> shift, stop >> shift, column);
      }
      span.begin = stop >> shift << shift;
    }
  }

  STREW_KERNEL void fold_updates(Running &running, int64_t begin, int64_t end,
                                 const Reduction::Column &column) const {
    for (int64_t first = begin; first < end; first += kLoadsInFlight) {
      int64_t slots[kLoadsInFlight];
      Item weights[kLoadsInFlight];
      Strip strips[kLoadsInFlight];
      /* Past the end, the last update is loaded again: from cache, and with no branch. */
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        slots[j] = reduction.updates.groups.slot(smaller(first + j, end - 1));
        weights[j] = reduction.weight<Item>(smaller(first + j, end - 1));
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        strips[j] = load<Strip>(reduction.value(slots[j], column), aligned());
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        STREW_UNROLL
        for (Item &item : strips[j].items) item = reduction.weigh(item, weights[j]);
        if (first + j < end) absorb(running, lift(strips[j], slots[j]));
      }
    }
  }

  STREW_KERNEL void fold_entries(Running &running, int level, int64_t begin, int64_t end,
                                 const Reduction::Column &column) const {
    STREW_NO_UNROLL
    for (int64_t number = begin; number < end; number++) {
      absorb(running, *entry(level, number, column));
    }
  }

  STREW_KERNEL void write(const Partial &partial, int64_t key, int64_t count,
                          const Reduction::Column &column) const {
    char *cell = reduction.cell(key, column);
    Strip strip;
    STREW_UNROLL
    for (int k = 0; k < kWidth; k++) {
      strip.items[k] = rule.finish(partial.held[k], count);
      if constexpr (Rule::kLocates) {
        const int64_t element = (cell - reduction.target.cells.first) / int64_t{sizeof(Item)};
        positions[element + k] = partial.held[k].position;
      }
    }
    store(cell, strip, aligned());
  }
};

template <class Rule, int kWidth>
void grow_tree(const Job &job, Fold<Rule, kWidth> &fold) {
  const Groups &groups = fold.reduction.updates.groups;
  const Strips &strips = fold.reduction.strips;
  Tree &tree = fold.tree;
  fold.grows_tree = true;
  for (; tree.top < Tree::kMostLevels; tree.top++) {
    const int shift = (tree.top + 1) * tree.fan_in_bits;
    if (groups.longest >> shift < 2) break;
    fold.spread = Spread(groups.updates >> shift, strips.count, false);
    tree.levels[tree.top + 1] =
        job.call.allocate<typename Fold<Rule, kWidth>::Partial>(fold.spread.count);
    job.call.launch(fold.spread.count, fold);
  }
  fold.grows_tree = false;
}

inline HotGroups prepare_hot_groups(const Job &job, const Groups &groups) {
  constexpr int64_t kSectorBytes = 32; /* the least that a scattered load moves */
  const Thresholds &thresholds = job.call.thresholds;
  const int64_t slice_bytes = std::max(job.layout.slice_bytes(), kSectorBytes);
  const auto bytes = static_cast<strew_int128>(groups.updates) * slice_bytes;
  const int64_t shortest = std::max(thresholds.shortest_hot,
                                    static_cast<int64_t>(bytes / thresholds.bytes_per_hot_update));
  if (groups.longest < shortest) return {};
  return {shortest, job.call.allocate_word(0),
          job.call.allocate<int64_t>(groups.updates / shortest)};
}

template <class Rule>
void run_chains(const Job &job, Reduction reduction, const Rule &rule, const HotGroups &hot) {
  reduction.strips = job.slice().cut(sizeof(typename Rule::Item));
  const int64_t tasks_per_group = divide_up(reduction.strips.count, Chain<Rule>::kColumns);
  job.call.launch_blocks(reduction.updates.groups.updates / hot.shortest * tasks_per_group,
                         Chain<Rule>{reduction, rule, hot, tasks_per_group});
}

template <int kWidth, class Rule>
void fold_strips(Job &job, const Updates &updates, const Rule &rule) {
  const strew_problem &problem = job.problem;
  const Strips strips = job.slice().cut(kWidth * sizeof(typename Rule::Item));
  Fold<Rule, kWidth> fold = {};
  fold.reduction = {updates, job.target(), strips, problem.include_self};
  fold.rule = rule;
  fold.tree.fan_in_bits = job.call.thresholds.fan_in_bits;
  fold.positions = problem.positions;
  if (Rule::kRounds && !problem.any_order) {
    fold.hot = prepare_hot_groups(job, updates.groups);
  } else {
    grow_tree(job, fold);
  }

  job.start_writing();
  fold.spread = strips.spread(updates.groups.count, kTable, job.layout.keys.step);
  job.call.launch(fold.spread.count, fold);
  if constexpr (Rule::kRounds) {
    if (fold.hot.count) run_chains(job, fold.reduction, rule, fold.hot);
  }
}

template <class Rule>
void fold(Job &job, const Updates &updates, const Rule &rule) {
  if constexpr (Rule::kVectorised) {
    constexpr int kWidth = kVectorBytes / sizeof(typename Rule::Item);
    if (job.slice().widest_strip() == kVectorBytes) return fold_strips<kWidth>(job, updates, rule);
  }
  fold_strips<1>(job, updates, rule);
}

/* For a min or a max, with its positions if they are wanted. */
template <class Extreme>
void fold_extreme(Job &job, const Updates &updates, const Extreme &rule) {
  if (job.problem.positions) return fold(job, updates, Located<Extreme>{{}, rule});
  fold(job, updates, rule);
}

} // namespace strew

#endif
