/* One atomic for each element, behind a cache in shared memory.
 *
 * Each block reduces into a direct-mapped cache, where a line belongs to the first cell that needs
 * it. A small target fits whole. In a large one, a cell with many updates is likely to get its
 * line, and so stays out of global memory, where atomics on one address run one at a time. */
#include "cuda/kernels/atomics.h"
#include "cuda/kernels/move_entries.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

template <class Word>
struct CachedAtomics {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksAtOnce = 4;
  static constexpr int kLines = 16384 / sizeof(Word);

  struct Shared {
    uint32_t tags[kLines]; /* Each is a cell's number plus one, or 0 if the line is free. */
    Word values[kLines];
  };

  Items items;
  Atomic<Word> atomic;
  ThreadMap cell_numbers;
  bool caches; /* Every cell's number fits a tag. */
  int64_t block_items;

  STREW_KERNEL void operator()(Block<kThreads> block, Shared &shared) const {
    block.run([&](int thread) {
      for (int line = thread; line < kLines; line += kThreads) {
        shared.tags[line] = 0;
        shared.values[line] = atomic.identity;
      }
    });
    block.run([&](int thread) {
      const int64_t begin = block.number * block_items;
      update(begin + thread, at_most(begin + block_items, items.map.count), shared);
    });
    block.run([&](int thread) {
      for (int line = thread; line < kLines; line += kThreads) {
        if (shared.tags[line] == 0) continue;
        const ThreadMap::Place place = cell_numbers.at(shared.tags[line] - 1);
        atomic.apply_to_target(items.cell(place.row, place.strip), shared.values[line]);
      }
    });
  }

  STREW_KERNEL void update(int64_t first, int64_t end, Shared &shared) const {
    for (; first < end; first += kThreads * kLoadsInFlight) {
      Items::Fetched<Word> fetched[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        fetched[j] = items.fetch<Word>(at_most(first + j * kThreads, end - 1));
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        if (first + j * kThreads < end) apply(fetched[j], shared);
      }
    }
  }

  STREW_KERNEL void apply(const Items::Fetched<Word> &item, Shared &shared) const {
    const int64_t key = items.entries.key(item.entry);
    if (key < 0) return;
    if (caches) {
      const auto tag = static_cast<uint32_t>(key * items.strips.count + item.strip + 1);
      const uint32_t owner = platform::atomic_compare_swap(&shared.tags[tag % kLines], 0, tag);
      if (owner == 0 || owner == tag) {
        return atomic.apply(&shared.values[tag % kLines], item.value);
      }
    }
    atomic.apply_to_target(items.cell(key, item.strip), item.value);
  }
};

template <class Word>
Prepared prepare_as(const Job &job, const Entries &entries) {
  const Thresholds &thresholds = job.thresholds;
  const Atomic<Word> atomic(job.problem);
  const Items items(job, entries, sizeof(Word));
  const bool caches = items.cells.count < thresholds.narrow_words / items.strips.count;
  const int64_t block_items =
      std::max(thresholds.smallest_task, strew_divide_up(items.map.count, thresholds.most_blocks));
  const Grid grid = {strew_divide_up(items.map.count, block_items)};
  const ThreadMap cell_numbers(caches ? items.cells.count : 1, items.strips.count, false);

  Prepared prepared;
  if (!job.problem.include_self) fill_entries(prepared.writes, job, entries, &atomic.identity);
  prepared.writes.add_blocks(grid,
                             CachedAtomics<Word>{items, atomic, cell_numbers, caches, block_items});
  return prepared;
}

Prepared prepare_atomic(Device & /*device*/, const Job &job, const Entries &entries) {
  if (job.layout.slice.element_bytes == 4) return prepare_as<uint32_t>(job, entries);
  assert(job.layout.slice.element_bytes == 8);
  return prepare_as<uint64_t>(job, entries);
}

} // namespace

const Strategy kAtomic = {"atomic", can_use_atomics, prepare_atomic};

} // namespace strew
