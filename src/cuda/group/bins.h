/* Entries divided into bins by some bits of their keys, so that one block can own each bin.
 *
 * Each chunk of entries is sorted by bin on its own, which takes one pass and no counting
 * beforehand. A bin is then its segment of every chunk in turn, and so keeps the entries' order. */
#ifndef STREW_CUDA_GROUP_BINS_H
#define STREW_CUDA_GROUP_BINS_H

#include "cuda/exec/device.h"
#include "cuda/exec/thread_map.h"
#include "cuda/platform/access.h"

namespace strew {

constexpr int kMostBinBits = 9;
constexpr int kBinThreads = 1 << kMostBinBits;
constexpr int kBatchEach = 8;
constexpr int kBatchItems = kBinThreads * kBatchEach; /* This is also the size of a chunk. */

using BinThreads = Block<kBinThreads>;

/* An entry with this key is left out. */
constexpr uint32_t kNoKey = kNoDigit;

/* As many entries as a block takes at once, in the order of BinThreads::item. */
template <class Payload>
struct Batch {
  BinThreads::Each<uint32_t[kBatchEach]> keys;
  BinThreads::Each<Payload[kBatchEach]> payloads;
  int count;

  STREW_KERNEL int each() const { return (count + kBinThreads - 1) / kBinThreads; }

  /* Calls visit(j, item) for each of a thread's items, of which the last may lie past `count`. */
  template <class Visit>
  STREW_KERNEL void for_each(int thread, Visit visit) const {
    STREW_UNROLL
    for (int j = 0; j < kBatchEach; j++) {
      if (j < each()) visit(j, BinThreads::item(thread, j, each()));
    }
  }

  /* Takes entries from a Feed, whose `fetch` gives a payload, and then a `key` that is -1 if the
   * entry is dropped. Returns whether this thread met one that is dropped. */
  template <class Feed>
  STREW_KERNEL bool take(const Feed &feed, int64_t first, int thread) {
    bool has_drops = false;
    STREW_UNROLL
    for (int some = 0; some < kBatchEach; some += kLoadsInFlight) {
      if (some >= each()) break;
      typename Feed::Fetched fetched[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        const int item = BinThreads::item(thread, some + j, each());
        fetched[j] = feed.fetch(first + (item < count ? item : count - 1));
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        const int64_t key = feed.key(fetched[j]);
        has_drops |= key < 0;
        const uint32_t kept = key < 0 ? feed.dropped_key : static_cast<uint32_t>(key);
        keys[thread][some + j] = BinThreads::item(thread, some + j, each()) < count ? kept : kNoKey;
        payloads[thread][some + j] = fetched[j].payload;
      }
    }
    return has_drops;
  }
};

template <class Payload>
struct Bins {
  uint32_t *keys;
  Payload *payloads;
  /* Each chunk has a row: where each bin starts, where the last ends, and whether it has drops. */
  uint16_t *table;
  int64_t entries;
  int chunks;
  int shift;
  int bits;

  STREW_KERNEL uint32_t bin_of(uint32_t key) const { return key >> shift & ((1U << bits) - 1); }
  STREW_KERNEL uint16_t *row(int chunk) const { return table + int64_t{chunk} * ((1 << bits) + 2); }
  STREW_KERNEL uint16_t &has_drops(int chunk) const { return row(chunk)[(1 << bits) + 1]; }

  /* There must be no more chunks than threads. */
  STREW_KERNEL bool any_drops(BinThreads block) const {
    assert(chunks <= kBinThreads);
    return block.any([&](int chunk) { return chunk < chunks && has_drops(chunk) != 0; });
  }
};

template <class Feed>
struct FillBins {
  using Payload = typename Feed::Payload;
  static constexpr int kThreads = kBinThreads;
  static constexpr int kBlocksAtOnce = 2;

  struct Shared {
    BinThreads::Ranking ranking;
    /* The keys and then the payloads pass through here, to reach memory in whole lines. */
    union {
      uint32_t keys[kBatchItems];
      Payload payloads[kBatchItems];
    };
  };

  Feed feed;
  Bins<Payload> bins;

  STREW_KERNEL void operator()(BinThreads block, Shared &shared) const {
    const int64_t first = block.number * kBatchItems;
    Batch<Payload> batch;
    BinThreads::Each<uint32_t[kBatchEach]> places;
    batch.count = static_cast<int>(at_most(bins.entries - first, kBatchItems));
    const bool has_drops = block.any([&](int thread) {
      const bool met_drop = batch.take(feed, first, thread);
      batch.for_each(thread, [&](int j, int /*item*/) {
        const uint32_t key = batch.keys[thread][j];
        places[thread][j] = key == kNoKey ? kNoDigit : bins.bin_of(key);
      });
      return met_drop;
    });
    block.rank(shared.ranking, places, batch.each(), bins.bits);

    const auto write = [&](auto &items, auto *staged, auto *to) {
      block.run([&](int thread) {
        batch.for_each(thread, [&](int j, int /*item*/) {
          if (places[thread][j] != kNoDigit) staged[places[thread][j]] = items[thread][j];
        });
      });
      block.run([&](int thread) {
        const int kept = shared.ranking.starts[kThreads];
        STREW_UNROLL
        for (int i = 0; i < kBatchItems; i += kThreads) {
          if (i + thread < kept) to[first + i + thread] = staged[i + thread];
        }
      });
    };
    write(batch.keys, shared.keys, bins.keys);
    write(batch.payloads, shared.payloads, bins.payloads);
    block.prepare([&](int thread) {
      const auto chunk = static_cast<int>(block.number);
      for (int bin = thread; bin <= 1 << bins.bits; bin += kThreads) {
        bins.row(chunk)[bin] = shared.ranking.starts[bin];
      }
      if (thread == 0) bins.has_drops(chunk) = has_drops;
    });
  }
};

/* This is the scratch that `fill_bins` takes. */
inline int64_t bin_bytes(int64_t entries, int64_t payload_bytes, int bits) {
  return entries * (4 + payload_bytes) + strew_divide_up(entries, kBatchItems) * ((2 << bits) + 4);
}

/* A key's bin is the `bits` bits that follow its lowest `shift`. Keys and entries fit 31 bits. */
template <class Feed>
Bins<typename Feed::Payload> fill_bins(Device &device, const Feed &feed, int64_t entries, int shift,
                                       int bits) {
  using Payload = typename Feed::Payload;
  assert(entries <= INT32_MAX && bits <= kMostBinBits);
  const int64_t chunks = strew_divide_up(entries, kBatchItems);
  const Bins<Payload> bins = {device.allocate<uint32_t>(entries),
                              device.allocate<Payload>(entries),
                              device.allocate<uint16_t>(chunks * ((1 << bits) + 2)),
                              entries,
                              static_cast<int>(chunks),
                              shift,
                              bits};
  device.launch_blocks({chunks}, FillBins<Feed>{feed, bins});
  return bins;
}

/* Reads one bin, a batch at a time. */
template <class Payload>
class BinReader {
 public:
  /* These describe a window of one chunk for each thread. */
  struct Shared {
    uint32_t firsts[kBinThreads];  /* This is the first item that comes from the chunk. */
    uint32_t sources[kBinThreads]; /* An item's number plus this is its place in the bins. */
  };

  STREW_KERNEL BinReader(const Bins<Payload> &bins, int bin) : bins_(bins), bin_(bin) {}

  /* Returns false at the end of the bin. A barrier must come between two reads. */
  STREW_KERNEL bool read(BinThreads block, Shared &shared, Batch<Payload> &batch) {
    uint32_t total = 0;
    while (chunk_ < bins_.chunks && (total = open_window(block, shared)) == 0)
      chunk_ += kBinThreads;
    if (total == 0) return false;
    batch.count = total < kBatchItems ? static_cast<int>(total) : kBatchItems;
    block.prepare([&](int thread) {
      batch.for_each(thread, [&](int j, int item) {
        batch.keys[thread][j] = kNoKey;
        if (item >= batch.count) return;
        const uint32_t source = shared.sources[chunk_with(shared, item)] + item;
        batch.keys[thread][j] = bins_.keys[source];
        batch.payloads[thread][j] = bins_.payloads[source];
      });
    });
    const int done = total > kBatchItems ? chunk_with(shared, kBatchItems) : kBinThreads;
    /* No segment is longer than a batch, so the window's first is always done. */
    taken_ = done < kBinThreads ? kBatchItems - shared.firsts[done] : 0;
    chunk_ += done;
    return true;
  }

 private:
  STREW_KERNEL uint32_t open_window(BinThreads block, Shared &shared) const {
    BinThreads::Each<uint32_t> firsts;
    BinThreads::Each<uint32_t> sources;
    block.prepare([&](int thread) {
      firsts[thread] = sources[thread] = 0;
      if (chunk_ + thread >= bins_.chunks) return;
      const uint16_t *segment = bins_.row(chunk_ + thread) + bin_;
      const uint32_t begin = segment[0] + (thread == 0 ? taken_ : 0);
      firsts[thread] = segment[1] - begin;
      sources[thread] = static_cast<uint32_t>(chunk_ + thread) * kBatchItems + begin;
    });
    const uint32_t total = block.scan(firsts);
    block.run([&](int thread) {
      shared.firsts[thread] = firsts[thread];
      shared.sources[thread] = sources[thread] - firsts[thread];
    });
    return total;
  }

  STREW_KERNEL static int chunk_with(const Shared &shared, uint32_t item) {
    int chunk = 0;
    STREW_UNROLL
    for (int step = kBinThreads / 2; step > 0; step /= 2) {
      if (shared.firsts[chunk + step] <= item) chunk += step;
    }
    return chunk;
  }

  const Bins<Payload> &bins_;
  int bin_;
  int chunk_ = 0;
  uint32_t taken_ = 0; /* So many of that chunk's segment have been read. */
};

} // namespace strew

#endif
