/* Hot groups whose order matters.
 *
 * Their sum is one serial chain for each column, and a thread that also waited for memory would
 * run it a hundred times too slowly. So a block takes eight columns: sixteen warps fill one tile of
 * shared memory, while eight threads of another warp do nothing but fold the tile before it. */
#ifndef STREW_CUDA_CHAIN_H
#define STREW_CUDA_CHAIN_H

#include "cuda/reduction.h"

namespace strew {

template <class Rule>
struct Chain {
  using Item = typename Rule::Item;
  using Held = typename Rule::Held;

  static constexpr int kColumns = 8;
  static constexpr int kLoaders = 512;
  static constexpr int kThreads = kWarpThreads + kLoaders;
  /* Two tiles fit the 48 KiB that a block gets unasked, and folding one outlasts a load. */
  static constexpr int kRows = 2048 / sizeof(Held);
  static constexpr int kRowsAtOnce = kLoaders / kColumns;
  static constexpr int kLoads = kRows / kRowsAtOnce;
  static constexpr int kPacked = kVectorBytes / sizeof(Held);
  /* Enough to pay only a small part of each addition's time for the first read's latency. */
  static constexpr int kPacksAtOnce = 8;

  struct Shared {
    /* The padding starts each column in a bank of its own. */
    alignas(kVectorBytes) Held tiles[2][kColumns][kRows + kPacked];
  };

  struct Local {
    Groups::Span span;
    int64_t key;
    Reduction::Column column;
    Held held;             /* a folding thread's result so far */
    int64_t slots[kLoads]; /* a loading thread's next tile, fetched a phase early */
  };

  Reduction reduction;
  Rule rule;
  HotGroups hot;
  int64_t tasks_per_group;

  STREW_KERNEL int64_t tasks() const { return static_cast<int64_t>(*hot.count) * tasks_per_group; }

  STREW_KERNEL int64_t begin(int64_t task, int thread, Local &local) const {
    const Groups &groups = reduction.updates.groups;
    const int64_t group = hot.groups[task / tasks_per_group];
    local = {};
    local.span = groups.span(group);
    local.key = groups.key(group, local.span);
    local.column = reduction.column(task % tasks_per_group * kColumns + thread % kColumns);
    if (thread >= kWarpThreads) fetch_slots(local.span.begin + first_row(thread), local);
    return (local.span.end - local.span.begin + kRows - 1) / kRows + 1;
  }

  STREW_KERNEL void step(int64_t phase, int thread, Shared &shared, Local &local) const {
    if (local.column.strip >= reduction.strips.count) return;
    const int64_t loading = local.span.begin + phase * kRows;
    if (thread >= kWarpThreads) {
      const int row = first_row(thread);
      load_tile(shared.tiles[phase & 1][thread % kColumns] + row, loading + row, local);
    } else if (thread < kColumns && phase > 0) {
      fold_tile(shared.tiles[~phase & 1][thread], loading - kRows, local);
    }
  }

  STREW_KERNEL static int first_row(int thread) { return (thread - kWarpThreads) / kColumns; }

  STREW_KERNEL void fetch_slots(int64_t first, Local &local) const {
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      const int64_t update = first + j * kRowsAtOnce;
      if (update < local.span.end) local.slots[j] = reduction.updates.groups.slot(update);
    }
  }

  STREW_KERNEL void load_tile(Held *rows, int64_t first, Local &local) const {
    Item items[kLoads] = {};
    Item weights[kLoads] = {};
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      const int64_t update = first + j * kRowsAtOnce;
      if (update >= local.span.end) continue;
      items[j] =
          load<Item>(reduction.value(local.slots[j], local.column), reduction.strips.aligned);
      weights[j] = reduction.weight<Item>(update);
    }
    fetch_slots(first + kRows, local);
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      rows[j * kRowsAtOnce] = rule.lift(reduction.weigh(items[j], weights[j]), 0);
    }
  }

  STREW_KERNEL void fold_tile(const Held *rows, int64_t first, Local &local) const {
    const bool aligned = reduction.strips.aligned;
    const int count = static_cast<int>(smaller(local.span.end - first, kRows));
    int row = 0;
    if (first == local.span.begin) {
      local.held = reduction.include_self
                       ? rule.lift(reduction.initial<Item>(local.key, local.column, aligned), 0)
                       : rows[row++];
      for (; row < count && row % kPacked != 0; row++) {
        local.held = rule.combine(local.held, rows[row]);
      }
    }
    for (; row + kPacked * kPacksAtOnce <= count; row += kPacked * kPacksAtOnce) {
      local.held = fold_packs(local.held, rows + row);
    }
    for (; row < count; row++) local.held = rule.combine(local.held, rows[row]);

    if (first + count < local.span.end) return;
    const int64_t items = local.span.end - local.span.begin + reduction.include_self;
    store(reduction.cell(local.key, local.column), rule.finish(local.held, items), aligned);
  }

  STREW_KERNEL Held fold_packs(Held held, const Held *rows) const {
    Pack<Held, kPacked> packs[kPacksAtOnce];
    STREW_UNROLL
    for (int p = 0; p < kPacksAtOnce; p++) {
      packs[p] = load<Pack<Held, kPacked>>(reinterpret_cast<const char *>(rows + p * kPacked));
    }
    STREW_UNROLL
    for (int i = 0; i < kPacksAtOnce * kPacked; i++) {
      held = rule.combine(held, packs[i / kPacked].items[i % kPacked]);
    }
    return held;
  }
};

} // namespace strew

#endif
