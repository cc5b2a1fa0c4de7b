/* Every size at which the back end changes its method. They were set on an H200. */
#ifndef STREW_CUDA_THRESHOLDS_H
#define STREW_CUDA_THRESHOLDS_H

#include <cstdint>

namespace strew {

struct Thresholds {
  /* Below this, counts, keys and slots are stored in 32 bits. */
  int64_t narrow_words = INT32_MAX;
  /* This many threads hide the latency of a serial loop in each. */
  int64_t many_threads = 1 << 16;
  /* A serial loop this short ends before the launches of a sort would. */
  int64_t few_updates = 8;
  /* From this width, folding a sorted row once beats an atomic for each of its elements. */
  int64_t wide_slice_bytes = 64;
  /* For updates of up to this size, a sort costs more than even a contended row of atomics. */
  int64_t small_bytes = 1 << 24;
  /* With few updates for each key, vector atomics also win up to this size, or on rows this short.
   */
  int64_t uncontended_bytes = 1 << 26;
  int64_t uncontended_slice_bytes = 128;
  /* This many blocks fill the device several times over. */
  int64_t most_blocks = 1024;
  /* This many atomic updates repay a block for clearing and flushing its cache. */
  int64_t smallest_task = 4096;

  /* A group is hot if one thread would take longer over it than the device over everything else:
   * one update for every so many bytes of all updates, but at least `shortest_hot`. */
  int64_t bytes_per_hot_update = 1 << 23;
  int64_t shortest_hot = 64;
  /* A band of a hot group may wait for memory once for every so many bytes of all updates. */
  int64_t bytes_per_phase = 1 << 23;
  /* A hot group of the least length has a block for every so many bytes of a row. */
  int64_t turn_bytes = 512;
  /* Each multiprocessor has this many blocks that look for hot groups. */
  int64_t hot_blocks = 3;
  /* Each level of the tree of partial results folds 2^this nodes of the level below. */
  int64_t fan_in_bits = 6;

  /* Up to this many entries, bins sort faster than a radix sort of the whole. Beyond it, one
   * block would also take too long over the bin of a hot key. */
  int64_t most_bin_sorted = 1 << 19;
  /* This many entries are worth a bin, and so a block. */
  int64_t bin_entries = 256;
  int64_t most_bins = 512;
  /* A tile takes whole lanes until it has this many entries or cells. */
  int64_t tile_entries = 4096;
  int64_t most_tile_cells = 1 << 16;
  /* A bin that is too large for one tile is read once for each of its parts. */
  int64_t most_parts = 4;
};

constexpr Thresholds kFullSize;

/* A probe's `miniature` selects these, so that small tests reach every path. */
constexpr Thresholds kMiniature = [] {
  Thresholds small;
  small.narrow_words = 48;
  small.many_threads = 8;
  small.few_updates = 1;
  small.wide_slice_bytes = 32;
  small.small_bytes = small.uncontended_bytes = 256;
  small.uncontended_slice_bytes = 16;
  small.most_blocks = 3;
  small.smallest_task = 16;
  small.bytes_per_hot_update = small.bytes_per_phase = 1 << 10;
  small.shortest_hot = 4;
  small.turn_bytes = 16;
  small.hot_blocks = small.fan_in_bits = 1;
  small.most_bin_sorted = small.most_tile_cells = 24;
  small.bin_entries = small.most_bins = 8;
  small.tile_entries = 16;
  return small;
}();

/* An array over all the keys is used only if there are at most this many keys for each entry. */
constexpr int64_t kDenseGroupsPerEntry = 2;
constexpr int64_t kDenseWinnersPerEntry = 8;
constexpr int64_t kDenseCellsPerEntry = 8;

/* Up to this many entries for each key, atomics seldom wait for each other. */
constexpr int64_t kUncontendedEntriesPerKey = 32;

/* One binary search costs about as much as finding the boundaries among this many sorted keys. */
constexpr int64_t kEntriesPerSearch = 4;

/* A thread issues this many independent loads before it uses the first. */
constexpr int kLoadsInFlight = 4;

} // namespace strew

#endif
