/* Sorts and scans, from CUB. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <limits>

#include "cuda/platform/platform.h"

namespace strew::platform {
namespace {

/* An array of 32-bit words is always short enough for a 32-bit count. */
template <class Word>
void sort_as(const strew_env &env, Workspace &workspace, Pairs &pairs, Pairs &spare, int64_t count,
             int bits) {
  cub::DoubleBuffer<Word> keys(static_cast<Word *>(pairs.keys.data),
                               static_cast<Word *>(spare.keys.data));
  cub::DoubleBuffer<Word> payloads(static_cast<Word *>(pairs.payloads.data),
                                   static_cast<Word *>(spare.payloads.data));
  check(env,
        cub::DeviceRadixSort::SortPairs(workspace.memory, workspace.bytes, keys, payloads,
                                        static_cast<Word>(count), 0, bits, stream_of(env)),
        "sorting");
  if (keys.selector != 0) std::swap(pairs.keys, spare.keys);
  if (payloads.selector != 0) std::swap(pairs.payloads, spare.payloads);
}

/* Before CUDA 12.8, CUB's scan takes an int, and would silently cut a larger count short. */
template <class Word>
void scan_as(const strew_env &env, Workspace &workspace, Words words, int64_t count) {
  using Count = std::conditional_t<(CUDART_VERSION >= 12080), Word, int>;
  if (static_cast<uint64_t>(count) > uint64_t{std::numeric_limits<Count>::max()}) {
    fail(env, STREW_ERROR_DEVICE,
         "a call this large needs strew to be built with CUDA 12.8 or later");
  }
  check(env,
        cub::DeviceScan::ExclusiveSum(workspace.memory, workspace.bytes,
                                      static_cast<Word *>(words.data), static_cast<Count>(count),
                                      stream_of(env)),
        "scanning");
}

} // namespace

void sort_pairs(const strew_env &env, Workspace &workspace, Pairs &pairs, Pairs &spare,
                int64_t count, int bits) {
  const auto sort = pairs.keys.wide ? sort_as<uint64_t> : sort_as<uint32_t>;
  sort(env, workspace, pairs, spare, count, bits);
}

void scan(const strew_env &env, Workspace &workspace, Words words, int64_t count) {
  (words.wide ? scan_as<uint64_t> : scan_as<uint32_t>)(env, workspace, words, count);
}

} // namespace strew::platform
