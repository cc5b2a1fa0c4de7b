/* Every size at which the back end changes its method. They are estimates for an H100 (132
 * multiprocessors, 3 TB/s, 0.6 us to memory), and none has been measured. */
#ifndef STREW_CUDA_THRESHOLDS_H
#define STREW_CUDA_THRESHOLDS_H

#include <cstdint>

namespace strew {

struct Thresholds {
  /* Below this, counts, keys and slots are stored in 32 bits. */
  int64_t narrow_words;
  /* This many threads hide the latency of a serial loop in each. */
  int64_t many_threads;
  /* A serial loop this short ends before the launches of a sort would. */
  int64_t few_updates;
  /* From this width, folding a sorted row once beats an atomic for each of its elements. */
  int64_t wide_slice_bytes;
  /* For updates of up to this size, a sort costs more than even a contended row of atomics. */
  int64_t small_bytes;
  /* A group is hot if one thread would take longer over it than the device over everything else:
   * one update for every so many bytes of all updates, but at least `shortest_hot`. */
  int64_t bytes_per_hot_update;
  int64_t shortest_hot;
  /* A hot group's loads are latency, and it gets one for every so many bytes of all updates. */
  int64_t bytes_per_phase;
  /* A hot group of the least length has a block for every so many bytes of its rows. */
  int64_t turn_bytes;
  /* Each multiprocessor has this many blocks that look for hot groups. */
  int64_t hot_blocks;
  /* Each level of the tree of partial results folds 2^this nodes of the level below. */
  int fan_in_bits;
  /* This many blocks fill the device several times over. */
  int64_t most_blocks;
  /* This many atomic updates repay a block for clearing and flushing its cache. */
  int64_t smallest_task;
};

constexpr Thresholds kFullSize = {INT32_MAX, 1 << 16, 8, 64, 1 << 24, 1 << 22, 32,
                                  1 << 25,   512,     3, 6,  1024,    4096};

/* A probe's `miniature` selects these, so that small tests reach every path. */
constexpr Thresholds kMiniature = {48, 8, 1, 32, 256, 1 << 10, 4, 1 << 10, 16, 1, 1, 3, 16};

/* An array over all the keys is used only if there are at most this many keys for each entry. */
constexpr int64_t kDenseGroupsPerEntry = 2;
constexpr int64_t kDenseWinnersPerEntry = 8;

/* One binary search costs about as much as finding the boundaries among this many sorted keys. */
constexpr int64_t kEntriesPerSearch = 4;

/* A thread issues this many independent loads before it uses the first. */
constexpr int kLoadsInFlight = 4;

} // namespace strew

#endif
