/* Reduces hot groups, which are long and must be folded in order.
 *
 * Each column of such a group is one serial chain of operations, which would be far slower if its
 * thread also had to wait for memory. So a block takes a band of columns: all its threads load the
 * next rows into registers, while a thread for each column folds the rows in shared memory. The
 * longer the group, the narrower its bands, so that each load covers more rows. */
#ifndef STREW_CUDA_KERNELS_CHAIN_H
#define STREW_CUDA_KERNELS_CHAIN_H

#include "cuda/kernels/operands.h"
#include "cuda/kernels/run.h"

namespace strew {

constexpr int kFoldThreads = 256;

/* No list of them is made. Every `shortest`-th update is a sample, so each hot group holds some,
 * in proportion to its length. A sample has several turns, and the turns share out the bands. */
struct HotGroups {
  int64_t shortest = INT64_MAX;
  int64_t blocks = 0;
  int64_t samples = 0;
  int64_t turns = 0;
  int64_t most_phases = 0; /* A band should take no more than this many loads. */
  /* A band has 2 to the power of this many strips. */
  int fewest_bits = 0;
  int most_bits = 0;
};

template <class Rule, int kWidth>
struct Chain {
  using Element = typename Rule::Element;
  using Strip = Pack<Element, kWidth>;
  using Threads = Block<kFoldThreads>;

  static constexpr int kLoads = kLoadsInFlight;
  static constexpr int kStrips = kLoads * kFoldThreads;

  struct Shared {
    Strip strips[kStrips];
    uint32_t found;
    uint16_t finders[kFoldThreads];
  };

  const Operands &operands;
  const Rule &rule;
  const HotGroups &hot;

  /* The bands of one group that fall to one turn. */
  struct Share {
    Groups::Span span;
    int64_t key;
    int bits;
    int64_t first_strip;
    int64_t step;
  };

  STREW_KERNEL void operator()(Threads block, Shared &shared) const {
    for (int64_t first = block.number; first < hot.samples * hot.turns;
         first += hot.blocks * kFoldThreads) {
      block.run([&](int thread) {
        if (thread == 0) shared.found = 0;
      });
      block.run([&](int thread) {
        const int64_t turn = first + thread * hot.blocks;
        if (turn < hot.samples * hot.turns && share_of(turn).first_strip < operands.strips.count) {
          shared.finders[platform::atomic_add(&shared.found, 1U)] = static_cast<uint16_t>(thread);
        }
      });
      for (uint32_t i = 0; i < shared.found; i++) {
        Share share = share_of(first + shared.finders[i] * hot.blocks);
        for (; share.first_strip < operands.strips.count; share.first_strip += share.step) {
          fold_band(block, shared, share);
        }
      }
      block.run([](int /*thread*/) {});
    }
  }

  /* There are few enough samples and turns for 32 bits, in which a GPU divides far faster. */
  STREW_KERNEL Share share_of(int64_t turn) const {
    const Groups &groups = operands.updates.groups;
    const uint32_t sample = static_cast<uint32_t>(turn) / static_cast<uint32_t>(hot.turns);
    const int64_t update = sample * hot.shortest;
    Share share = {{}, groups.keys[update], hot.most_bits, INT64_MAX, 0};
    if (share.key == groups.key_count) return share;
    share.span = groups.span(groups.group_of(update));
    const int64_t length = share.span.end - share.span.begin;
    if (length < hot.shortest) return share;
    while (share.bits > hot.fewest_bits && (kStrips >> share.bits) * hot.most_phases < length) {
      share.bits--;
    }
    const int shift = platform::lowest_bit(hot.shortest);
    const int64_t first_sample = (share.span.begin + hot.shortest - 1) >> shift;
    const int64_t samples = ((share.span.end - 1) >> shift) - first_sample + 1;
    share.first_strip = (turn - first_sample * hot.turns) << share.bits;
    share.step = samples * hot.turns << share.bits;
    return share;
  }

  /* What a thread holds of the next rows. It has fetched their slots a phase before. */
  struct Loads {
    const char *column;
    int64_t slots[kLoads];
    Strip strips[kLoads];
    Element weights[kLoads];
  };

  STREW_KERNEL void fold_band(Threads block, Shared &shared, const Share &share) const {
    const int rows = kStrips >> share.bits;
    const int columns = kWidth << share.bits;
    const bool aligned = kWidth > 1 || operands.strips.aligned;
    const auto has_column = [&](int thread) {
      return thread < columns && share.first_strip + thread / kWidth < operands.strips.count;
    };
    typename Threads::template Each<Loads> loads;
    typename Threads::template Each<typename Rule::Accumulator> totals;
    block.prepare([&](int thread) {
      const int64_t strip = share.first_strip + (thread & ((1 << share.bits) - 1));
      const Operands::Column column = operands.column(at_most(strip, operands.strips.count - 1));
      loads[thread].column = operands.value(0, column);
      fetch_slots(loads[thread], share, share.span.begin, thread);
      fetch_rows(loads[thread], share, share.span.begin, thread, aligned);
      if (operands.include_self && has_column(thread)) {
        totals[thread] =
            rule.lift(operands.data<Element>(share.key, column_of(share, thread), aligned), 0);
      }
    });
    for (int64_t first = share.span.begin; first < share.span.end; first += rows) {
      block.run([&](int thread) { put_rows(loads[thread], shared, thread); });
      block.run([&](int thread) {
        if (first + rows < share.span.end)
          fetch_rows(loads[thread], share, first + rows, thread, aligned);
        if (!has_column(thread)) return;
        const Element *members = reinterpret_cast<const Element *>(shared.strips) + thread;
        const int skipped = first == share.span.begin && !operands.include_self;
        if (skipped) totals[thread] = rule.lift(*members, 0);
        totals[thread] =
            fold_run(rule, totals[thread], members + skipped * columns, columns,
                     static_cast<int>(at_most(share.span.end - first, rows)) - skipped);
      });
    }
    block.prepare([&](int thread) {
      if (!has_column(thread)) return;
      const int64_t members = share.span.end - share.span.begin + operands.include_self;
      store(operands.cell(share.key, column_of(share, thread)),
            rule.finish(totals[thread], members), aligned);
    });
  }

  /* It is a column of elements, and not of strips. */
  STREW_KERNEL Operands::Column column_of(const Share &share, int thread) const {
    Operands::Column column = operands.column(share.first_strip + thread / kWidth);
    column.strip = share.first_strip * kWidth + thread;
    STREW_UNROLL
    for (int64_t &offset : column.offsets.of) offset += thread % kWidth * int64_t{sizeof(Element)};
    return column;
  }

  STREW_KERNEL static int64_t update_at(const Share &share, int64_t first, int thread, int j) {
    return at_most(first + ((j * kFoldThreads + thread) >> share.bits), share.span.end - 1);
  }

  STREW_KERNEL void fetch_slots(Loads &loads, const Share &share, int64_t first, int thread) const {
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      loads.slots[j] = operands.updates.groups.slot(update_at(share, first, thread, j));
    }
  }

  STREW_KERNEL void fetch_rows(Loads &loads, const Share &share, int64_t first, int thread,
                               bool aligned) const {
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      loads.strips[j] =
          load<Strip>(loads.column + loads.slots[j] * operands.updates.values.unit, aligned);
      loads.weights[j] = operands.weight<Rule>(update_at(share, first, thread, j));
    }
    fetch_slots(loads, share, first + (kStrips >> share.bits), thread);
  }

  STREW_KERNEL void put_rows(Loads &loads, Shared &shared, int thread) const {
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      store(reinterpret_cast<char *>(&shared.strips[j * kFoldThreads + thread]),
            Operands::weigh<Rule>(loads.strips[j], loads.weights[j]));
    }
  }
};

} // namespace strew

#endif
