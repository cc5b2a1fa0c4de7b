/* The kernel that applies scalar updates to a tile of the target, which it holds in shared memory.
 *
 * Each cell belongs to one thread. The block sorts a batch of updates by thread, which keeps their
 * order, and each thread then applies its own. */
#ifndef STREW_CUDA_KERNELS_TILE_H
#define STREW_CUDA_KERNELS_TILE_H

#include "cuda/exec/job.h"
#include "cuda/group/bins.h"
#include "cuda/index/entries.h"
#include "cuda/kernels/run.h"

namespace strew {

/* Each entry brings the bits of its value. */
template <class Bits>
struct ValueFeed {
  using Payload = Bits;

  struct Fetched {
    uint32_t lane_key;
    uint64_t index;
    Bits payload;
  };

  Entries entries;
  Numbering values;
  uint32_t dropped_key = kNoKey;

  STREW_KERNEL Fetched fetch(int64_t i) const {
    const Entries::Fetched entry = entries.fetch(i);
    return {static_cast<uint32_t>(entry.lane_key), entry.index, load<Bits>(values[entry.slot])};
  }

  STREW_KERNEL int64_t key(const Fetched &fetched) const {
    return entries.key({fetched.lane_key, 0, fetched.index});
  }
};

/* A source gives each block its tile and its updates. In this one, both are consecutive. */
template <class Bits>
struct LaneSource {
  ValueFeed<Bits> feed;
  int64_t tile_entries;

  struct Shared {};

  class Reader {
   public:
    STREW_KERNEL Reader(const LaneSource &source, BinThreads block, uint32_t cells)
        : source_(source),
          first_key_(static_cast<uint32_t>(block.number) * cells),
          next_(block.number * source.tile_entries),
          end_(at_most(next_ + source.tile_entries, source.feed.entries.count)) {}

    STREW_KERNEL uint32_t key_of(uint32_t cell) const { return first_key_ + cell; }
    STREW_KERNEL uint32_t cell_of(uint32_t key) const { return key - first_key_; }

    STREW_KERNEL bool read(BinThreads block, Shared & /*shared*/, Batch<Bits> &batch) {
      if (next_ >= end_) return false;
      batch.count = static_cast<int>(at_most(end_ - next_, kBatchItems));
      has_drops_ |= block.any([&](int thread) { return batch.take(source_.feed, next_, thread); });
      next_ += kBatchItems;
      return true;
    }

    STREW_KERNEL bool any_drops(BinThreads /*block*/) const { return has_drops_; }

   private:
    const LaneSource &source_;
    uint32_t first_key_;
    int64_t next_;
    int64_t end_;
    bool has_drops_ = false;
  };
};

/* Here a tile is a bin, or one of several parts of it. The bins take turns at short stretches of
 * the keys, so that they stay even when some keys are far more common than others. */
template <class Bits>
struct BinSource {
  Bins<Bits> bins;
  uint32_t parts;

  using Shared = typename BinReader<Bits>::Shared;

  class Reader {
   public:
    STREW_KERNEL Reader(const BinSource &source, BinThreads block, uint32_t cells)
        : bins_(source.bins),
          bin_(static_cast<uint32_t>(block.number) / source.parts),
          first_cell_(static_cast<uint32_t>(block.number) % source.parts * cells),
          reader_(bins_, static_cast<int>(bin_)) {}

    STREW_KERNEL uint32_t key_of(uint32_t cell) const {
      cell += first_cell_;
      return ((cell >> bins_.shift << bins_.bits | bin_) << bins_.shift) | low_bits(cell);
    }
    STREW_KERNEL uint32_t cell_of(uint32_t key) const {
      return ((key >> bins_.shift >> bins_.bits << bins_.shift) | low_bits(key)) - first_cell_;
    }

    STREW_KERNEL bool read(BinThreads block, Shared &shared, Batch<Bits> &batch) {
      return reader_.read(block, shared, batch);
    }

    STREW_KERNEL bool any_drops(BinThreads block) const { return bins_.any_drops(block); }

   private:
    STREW_KERNEL uint32_t low_bits(uint32_t number) const {
      return number & ((1U << bins_.shift) - 1);
    }

    const Bins<Bits> &bins_;
    uint32_t bin_;
    uint32_t first_cell_;
    BinReader<Bits> reader_;
  };
};

/* The rule's `identity` changes no bit of what is combined with it. */
template <class Rule, class Source>
struct FoldTile {
  using Element = typename Rule::Element;
  using Accumulator = typename Rule::Accumulator;
  using Bits = Unit<sizeof(Element)>;
  using Reader = typename Source::Reader;

  static constexpr int kThreads = kBinThreads;
  static constexpr int kBlocksAtOnce = 2;
  /* From this many updates for one thread, it pays to find those of one cell that follow each
   * other. */
  static constexpr int kLongRun = 48;

  /* A total and then a tally for each cell follow this. */
  struct Shared {
    BinThreads::Ranking ranking;
    Element values[kBatchItems];
    uint16_t cells[kBatchItems];
    uint16_t run_starts[kBatchItems + 2];
    uint16_t first_runs[kBinThreads];
    uint64_t word;
    typename Source::Shared source;
  };

  struct Cells {
    Accumulator *totals;
    uint32_t *counts; /* A mean has these, and any other reduction only `hits`. */
    bool *hits;
  };

  Source source;
  Rule rule;
  Accumulator identity;
  Target target;
  uint32_t cells; /* Each tile has this many. */
  bool starts_from_data;
  bool counts;
  bool gives_verdict;
  Verdict verdict;

  static int64_t cell_bytes(bool counts) { return sizeof(Accumulator) + (counts ? 4 : 1); }

  STREW_KERNEL void operator()(BinThreads block, Shared &shared) const {
    auto *totals = reinterpret_cast<Accumulator *>(&shared + 1);
    const Cells tile = {totals, reinterpret_cast<uint32_t *>(totals + cells),
                        reinterpret_cast<bool *>(totals + cells)};
    Reader reader(source, block, cells);
    block.prepare([&](int thread) { load_tile(reader, tile, thread); });
    Batch<Bits> batch;
    while (reader.read(block, shared.source, batch)) apply(block, shared, reader, tile, batch);
    const bool is_bad = gives_verdict && reader.any_drops(block);
    if (!is_bad) {
      block.prepare([&](int thread) { store_tile(reader, tile, thread); });
    } else if (block.number == 0) {
      verdict.deliver(block, shared.word);
    }
  }

  STREW_KERNEL Element data(uint32_t key) const {
    return target.data.first ? load<Element>(target.data[key]) : target.fill.on_strip<Element>(0);
  }

  /* Calls use(cell, key, data) for a thread's share of the cells, with the data where it is wanted.
   */
  template <class Wants, class Use>
  STREW_KERNEL void for_cells(const Reader &reader, int thread, Wants wants, Use use) const {
    constexpr int kAtOnce = 2 * kLoadsInFlight;
    for (uint32_t first = thread; first < cells; first += kAtOnce * kThreads) {
      Element elements[kAtOnce] = {};
      STREW_UNROLL
      for (int j = 0; j < kAtOnce; j++) {
        const uint32_t cell = first + j * kThreads;
        if (cell >= cells) break;
        const uint32_t key = reader.key_of(cell);
        if (key < target.cells.count && wants(cell)) elements[j] = data(key);
      }
      STREW_UNROLL
      for (int j = 0; j < kAtOnce; j++) {
        const uint32_t cell = first + j * kThreads;
        if (cell >= cells) break;
        const uint32_t key = reader.key_of(cell);
        if (key < target.cells.count) use(cell, key, elements[j]);
      }
    }
  }

  STREW_KERNEL void load_tile(const Reader &reader, const Cells &tile, int thread) const {
    for_cells(
        reader, thread, [&](uint32_t /*cell*/) { return starts_from_data; },
        [&](uint32_t cell, uint32_t /*key*/, Element element) {
          tile.totals[cell] = starts_from_data ? rule.lift(element, 0) : identity;
          if (counts) {
            tile.counts[cell] = 0;
          } else {
            tile.hits[cell] = false;
          }
        });
  }

  STREW_KERNEL void store_tile(const Reader &reader, const Cells &tile, int thread) const {
    const auto tally = [&](uint32_t cell) -> uint32_t {
      return counts ? tile.counts[cell] : tile.hits[cell];
    };
    for_cells(
        reader, thread, [&](uint32_t cell) { return target.copies_data && tally(cell) == 0; },
        [&](uint32_t cell, uint32_t key, Element element) {
          const uint32_t updates = tally(cell);
          if (updates > 0)
            element = rule.finish(tile.totals[cell], int64_t{updates} + starts_from_data);
          if (updates > 0 || target.copies_data) store(target.cells[key], element);
        });
  }

  /* Neighbouring threads then use different banks, and cells a power of two apart spread out. */
  STREW_KERNEL static uint32_t owner_of(uint32_t cell) {
    return (cell + (cell >> kMostBinBits)) % kThreads;
  }

  STREW_KERNEL void apply(BinThreads block, Shared &shared, const Reader &reader, const Cells &tile,
                          Batch<Bits> &batch) const {
    const uint16_t *starts = shared.ranking.starts;
    BinThreads::Each<uint32_t[kBatchEach]> places;
    block.prepare([&](int thread) {
      batch.for_each(thread, [&](int j, int /*item*/) {
        uint32_t &key = batch.keys[thread][j];
        key = key == kNoKey ? kNoKey : reader.cell_of(key);
        places[thread][j] = key < cells ? owner_of(key) : kNoDigit;
      });
    });
    block.rank(shared.ranking, places, batch.each(), kMostBinBits);
    const bool has_long_runs = block.any([&](int thread) {
      batch.for_each(thread, [&](int j, int /*item*/) {
        const uint32_t place = places[thread][j];
        if (place == kNoDigit) return;
        shared.cells[place] = static_cast<uint16_t>(batch.keys[thread][j]);
        shared.values[place] = bit_cast<Element>(batch.payloads[thread][j]);
      });
      return starts[thread + 1] - starts[thread] >= kLongRun;
    });
    if (has_long_runs) list_runs(block, shared);
    block.run([&](int thread) {
      const int end = starts[thread + 1];
      if (end - starts[thread] >= kLongRun) {
        const uint16_t *next = shared.run_starts + shared.first_runs[thread];
        for (int first = starts[thread]; first < end; first = *next) {
          const uint32_t cell = shared.cells[first];
          const int count = *++next - first;
          put(tile, cell, fold_run(rule, tile.totals[cell], shared.values + first, 1, count),
              count);
        }
        return;
      }
      for (int i = starts[thread]; i < end; i++) {
        const uint32_t cell = shared.cells[i];
        put(tile, cell, rule.combine(tile.totals[cell], rule.lift(shared.values[i], 0)), 1);
      }
    });
  }

  /* A run is the updates of one cell that follow each other, whose total can stay in a register. */
  STREW_KERNEL void list_runs(BinThreads block, Shared &shared) const {
    const int count = shared.ranking.starts[kThreads];
    const auto for_heads = [&](int thread, auto visit) {
      STREW_UNROLL
      for (int j = 0; j < kBatchEach; j++) {
        const int i = thread * kBatchEach + j;
        if (i < count && (i == 0 || shared.cells[i] != shared.cells[i - 1])) visit(i);
      }
    };
    BinThreads::Each<uint32_t> runs;
    block.prepare([&](int thread) {
      runs[thread] = 0;
      for_heads(thread, [&](int /*i*/) { runs[thread]++; });
    });
    const uint32_t total = block.scan(runs);
    block.run([&](int thread) {
      for_heads(thread, [&](int i) {
        const uint32_t owner = owner_of(shared.cells[i]);
        const auto run = static_cast<uint16_t>(runs[thread]++);
        if (i == shared.ranking.starts[owner]) shared.first_runs[owner] = run;
        shared.run_starts[run] = static_cast<uint16_t>(i);
      });
      if (thread == 0) shared.run_starts[total] = static_cast<uint16_t>(count);
    });
  }

  STREW_KERNEL void put(const Cells &tile, uint32_t cell, Accumulator total, int updates) const {
    tile.totals[cell] = total;
    if (counts) {
      tile.counts[cell] += updates;
    } else {
      tile.hits[cell] = true;
    }
  }
};

} // namespace strew

#endif
