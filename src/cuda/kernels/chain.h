/* Reduces hot groups, which are long and must be folded in order.
 *
 * Each column of such a group is one serial chain of operations, which would be far slower if its
 * thread also had to wait for memory. So a block takes eight columns: sixteen warps fill one buffer
 * of shared memory, while eight threads of another warp fold the other buffer. */
#ifndef STREW_CUDA_KERNELS_CHAIN_H
#define STREW_CUDA_KERNELS_CHAIN_H

#include "cuda/kernels/operands.h"

namespace strew {

/* The fold kernel lists here the groups that are too long for one thread. */
struct HotGroups {
  int64_t shortest = INT64_MAX;
  uint64_t *count = nullptr;
  int64_t *groups = nullptr;
};

template <class Rule>
struct Chain {
  using Element = typename Rule::Element;
  using Accumulator = typename Rule::Accumulator;

  static constexpr int kColumns = 8;
  static constexpr int kLoaders = 512;
  static constexpr int kThreads = kWarpThreads + kLoaders;
  static constexpr int kBlocksAtOnce = 1;
  /* Two buffers fit the 48 KiB of shared memory that a block gets by default, and folding one takes
   * longer than loading the other. */
  static constexpr int kRows = 2048 / sizeof(Accumulator);
  static constexpr int kRowsAtOnce = kLoaders / kColumns;
  static constexpr int kLoads = kRows / kRowsAtOnce;
  static constexpr int kPacked = kVectorBytes / sizeof(Accumulator);
  /* Reading this many at once spreads the latency of shared memory over many additions. */
  static constexpr int kPacksAtOnce = 8;

  struct Shared {
    /* The padding starts each column in a bank of its own. */
    alignas(kVectorBytes) Accumulator buffers[2][kColumns][kRows + kPacked];
  };

  struct Local {
    Groups::Span span;
    int64_t key;
    Operands::Column column;
    Accumulator total;     /* A folding thread keeps its result so far here. */
    int64_t slots[kLoads]; /* A loading thread fetches these one phase early. */
  };

  Operands operands;
  Rule rule;
  HotGroups hot;
  int64_t tasks_per_group;

  STREW_KERNEL void operator()(Block<kThreads> block, Shared &shared) const {
    const int64_t tasks = static_cast<int64_t>(*hot.count) * tasks_per_group;
    for (int64_t task = block.number; task < tasks; task += block.count) {
      typename Block<kThreads>::template Each<Local> local;
      block.prepare([&](int thread) { begin(task, thread, local[thread]); });
      const Groups::Span span = operands.updates.groups.span(hot.groups[task / tasks_per_group]);
      for (int64_t phase = 0; span.begin + (phase - 1) * kRows < span.end; phase++) {
        block.run([&](int thread) { run(phase, thread, shared, local[thread]); });
      }
    }
  }

  STREW_KERNEL void begin(int64_t task, int thread, Local &local) const {
    const Groups &groups = operands.updates.groups;
    const int64_t group = hot.groups[task / tasks_per_group];
    local = {};
    local.span = groups.span(group);
    local.key = groups.key(group, local.span);
    local.column = operands.column(task % tasks_per_group * kColumns + thread % kColumns);
    if (thread >= kWarpThreads) fetch_slots(local.span.begin + first_row(thread), local);
  }

  STREW_KERNEL void run(int64_t phase, int thread, Shared &shared, Local &local) const {
    if (local.column.strip >= operands.strips.count) return;
    const int64_t loading = local.span.begin + phase * kRows;
    if (thread >= kWarpThreads) {
      const int row = first_row(thread);
      load_buffer(shared.buffers[phase & 1][thread % kColumns] + row, loading + row, local);
    } else if (thread < kColumns && phase > 0) {
      fold_buffer(shared.buffers[~phase & 1][thread], loading - kRows, local);
    }
  }

  STREW_KERNEL static int first_row(int thread) { return (thread - kWarpThreads) / kColumns; }

  STREW_KERNEL void fetch_slots(int64_t first, Local &local) const {
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      const int64_t update = first + j * kRowsAtOnce;
      if (update < local.span.end) local.slots[j] = operands.updates.groups.slot(update);
    }
  }

  STREW_KERNEL void load_buffer(Accumulator *rows, int64_t first, Local &local) const {
    Element values[kLoads] = {};
    Element weights[kLoads] = {};
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      const int64_t update = first + j * kRowsAtOnce;
      if (update >= local.span.end) continue;
      values[j] =
          load<Element>(operands.value(local.slots[j], local.column), operands.strips.aligned);
      weights[j] = operands.weight<Element>(update);
    }
    fetch_slots(first + kRows, local);
    STREW_UNROLL
    for (int j = 0; j < kLoads; j++) {
      rows[j * kRowsAtOnce] = rule.lift(operands.weigh(values[j], weights[j]), 0);
    }
  }

  STREW_KERNEL void fold_buffer(const Accumulator *rows, int64_t first, Local &local) const {
    const bool aligned = operands.strips.aligned;
    const int count = static_cast<int>(at_most(local.span.end - first, kRows));
    int row = 0;
    if (first == local.span.begin) {
      local.total = operands.include_self
                        ? rule.lift(operands.data<Element>(local.key, local.column, aligned), 0)
                        : rows[row++];
      for (; row < count && row % kPacked != 0; row++) {
        local.total = rule.combine(local.total, rows[row]);
      }
    }
    for (; row + kPacked * kPacksAtOnce <= count; row += kPacked * kPacksAtOnce) {
      local.total = fold_packs(local.total, rows + row);
    }
    for (; row < count; row++) local.total = rule.combine(local.total, rows[row]);

    if (first + count < local.span.end) return;
    const int64_t members = local.span.end - local.span.begin + operands.include_self;
    store(operands.cell(local.key, local.column), rule.finish(local.total, members), aligned);
  }

  STREW_KERNEL Accumulator fold_packs(Accumulator total, const Accumulator *rows) const {
    Pack<Accumulator, kPacked> packs[kPacksAtOnce];
    STREW_UNROLL
    for (int p = 0; p < kPacksAtOnce; p++) {
      packs[p] =
          load<Pack<Accumulator, kPacked>>(reinterpret_cast<const char *>(rows + p * kPacked));
    }
    STREW_UNROLL
    for (int i = 0; i < kPacksAtOnce * kPacked; i++) {
      total = rule.combine(total, packs[i / kPacked].elements[i % kPacked]);
    }
    return total;
  }
};

} // namespace strew

#endif
