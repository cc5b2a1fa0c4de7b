/* The Block that platform.h describes, on a GPU. */
#ifndef STREW_CUDA_PLATFORM_GPU_BLOCK_H
#define STREW_CUDA_PLATFORM_GPU_BLOCK_H

namespace strew {

constexpr int kWarpThreads = 32;
constexpr uint32_t kNoDigit = UINT32_MAX;

template <int kThreads>
struct Block {
  static constexpr int kWarps = kThreads / kWarpThreads;
  static constexpr unsigned kAll = ~0U;

  int64_t number;
  int64_t count;

  template <class T>
  struct Each {
    T value;

    STREW_KERNEL T &operator[](int /*thread*/) { return value; }
  };

  struct Ranking {
    alignas(16) uint16_t counts[kWarps][kThreads];
    uint16_t starts[kThreads + 8];
  };

  /* A warp's items are consecutive, so that it can count them on its own. */
  STREW_KERNEL static int item(int thread, int j, int each) {
    const int lane = thread & (kWarpThreads - 1);
    return (thread - lane) * each + j * kWarpThreads + lane;
  }

  template <class Step>
  STREW_KERNEL void prepare(Step step) const {
    step(static_cast<int>(threadIdx.x));
  }

  template <class Step>
  STREW_KERNEL void run(Step step) const {
    prepare(step);
    __syncthreads();
  }

  template <class Step>
  STREW_KERNEL bool any(Step step) const {
    return __syncthreads_or(step(static_cast<int>(threadIdx.x)));
  }

  STREW_KERNEL uint32_t scan(Each<uint32_t> &x) const {
    const uint32_t total = scan_and_leave(x.value);
    __syncthreads();
    return total;
  }

  template <int kMost>
  STREW_KERNEL void rank(Ranking &ranking, Each<uint32_t[kMost]> &x, int each, int bits) const {
    static_assert(kMost * kThreads <= UINT16_MAX);
    const unsigned lane = threadIdx.x % kWarpThreads;
    uint16_t *counts = ranking.counts[threadIdx.x / kWarpThreads];
    STREW_UNROLL
    for (unsigned i = 0; i < kThreads / 8; i += kWarpThreads) {
      reinterpret_cast<uint4 *>(counts)[i + lane] = {};
    }
    __syncwarp();

    /* Each digit gets its item's place among the warp's equals, in its upper half. */
    STREW_UNROLL
    for (int j = 0; j < kMost; j++) {
      if (j >= each) break;
      uint32_t &digit = x.value[j];
      const unsigned peers = equals(digit, bits);
      const uint32_t before = digit == kNoDigit ? 0 : counts[digit];
      __syncwarp();
      if (digit != kNoDigit) {
        if (peers >> lane == 1) counts[digit] = static_cast<uint16_t>(before + __popc(peers));
        digit |= (before + __popc(peers & ~(kAll << lane))) << 16;
      }
      __syncwarp();
    }
    __syncthreads();

    uint32_t start = 0;
    STREW_UNROLL
    for (auto &of_warp : ranking.counts) {
      const uint32_t items = of_warp[threadIdx.x];
      of_warp[threadIdx.x] = static_cast<uint16_t>(start);
      start += items;
    }
    const uint32_t total = scan_and_leave(start);
    ranking.starts[threadIdx.x] = static_cast<uint16_t>(start);
    if (threadIdx.x == 0) ranking.starts[kThreads] = static_cast<uint16_t>(total);
    __syncthreads();

    STREW_UNROLL
    for (int j = 0; j < kMost; j++) {
      if (j >= each) break;
      const uint32_t digit = x.value[j] & UINT16_MAX;
      if (x.value[j] != kNoDigit)
        x.value[j] = ranking.starts[digit] + counts[digit] + (x.value[j] >> 16);
    }
    __syncwarp();
  }

 private:
  /* The threads of this warp that hold the same digit. */
  STREW_KERNEL static unsigned equals(uint32_t digit, int bits) {
    unsigned peers = __ballot_sync(kAll, digit != kNoDigit);
    STREW_UNROLL
    for (int bit = 0; 1 << bit < kThreads; bit++) {
      if (bit % 3 == 0 && bit >= bits) break;
      const bool is_set = (digit & 1U << bit) != 0;
      const unsigned ones = __ballot_sync(kAll, is_set);
      peers &= is_set ? ones : ~ones;
    }
    return peers;
  }

  STREW_KERNEL static uint32_t sum_up_to_lane(uint32_t x) {
    STREW_UNROLL
    for (unsigned step = 1; step < kWarpThreads; step *= 2) {
      const uint32_t below = __shfl_up_sync(kAll, x, step);
      if (threadIdx.x % kWarpThreads >= step) x += below;
    }
    return x;
  }

  /* A barrier must come before the next scan. */
  STREW_KERNEL static uint32_t scan_and_leave(uint32_t &x) {
    __shared__ uint32_t of_warps[kWarps];
    const unsigned lane = threadIdx.x % kWarpThreads;
    const uint32_t in_warp = sum_up_to_lane(x);
    if (lane == kWarpThreads - 1) of_warps[threadIdx.x / kWarpThreads] = in_warp;
    __syncthreads();
    const uint32_t of_warp = lane < kWarps ? of_warps[lane] : 0;
    const uint32_t up_to_warp = sum_up_to_lane(of_warp);
    x = in_warp - x + __shfl_sync(kAll, up_to_warp - of_warp, threadIdx.x / kWarpThreads);
    return __shfl_sync(kAll, up_to_warp, kWarpThreads - 1);
  }
};

} // namespace strew

#endif
