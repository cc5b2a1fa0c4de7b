/* The launchers and atomics that src/cuda/platform/platform.h describes, on one CPU thread. Threads
 * and tasks run in a new order each time, and shared memory and registers start as junk. */
#ifndef TESTS_CUDA_SIMULATOR_LAUNCH_H
#define TESTS_CUDA_SIMULATOR_LAUNCH_H

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/backend.h"

#ifdef NDEBUG
#error "The simulator is the only build that runs the asserts in kernels, so it must keep them."
#endif

#define STREW_KERNEL inline
#define STREW_RARE_KERNEL inline
#define STREW_UNROLL
#define STREW_NO_UNROLL

namespace strew {

struct alignas(16) Vector {
  uint32_t words[4];
};

namespace platform {

constexpr int kJunk = 0xA7;

/* Aborts with `rule` unless it is kept. */
void enforce(bool kept, const char *rule);

/* Runs `work` with device memory open to it: now, or whenever the graph being captured is run. */
void enqueue(const strew_env &env, std::function<void()> work);

void for_each_shuffled(int64_t count, const std::function<void(int64_t)> &visit);

constexpr int64_t kSharedBytes = 99 << 10;

void count_launch();

template <class Kernel>
void launch(const strew_env &env, const uint64_t *guard, int64_t threads, const Kernel &kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  enforce(threads >= 0, "a thread count is not negative");
  count_launch();
  enqueue(env, [=] {
    if (!(guard && *guard)) for_each_shuffled(threads, std::cref(kernel));
  });
}

} // namespace platform

constexpr int kWarpThreads = 32;
constexpr uint32_t kNoDigit = UINT32_MAX;

template <int kThreads>
struct Block {
  int64_t number;
  int64_t count;

  template <class T>
  struct Each {
    Each() { std::memset(static_cast<void *>(values), platform::kJunk, sizeof values); }
    T &operator[](int thread) { return values[thread]; }

    T values[kThreads];
  };

  /* It has the size of a GPU's. */
  struct Ranking {
    alignas(16) uint16_t counts[kThreads / kWarpThreads][kThreads];
    uint16_t starts[kThreads + 8];
  };

  static int item(int thread, int j, int each) {
    const int lane = thread % kWarpThreads;
    return (thread - lane) * each + j * kWarpThreads + lane;
  }

  template <class Step>
  void run(Step step) const {
    platform::for_each_shuffled(kThreads, [&](int64_t thread) { step(static_cast<int>(thread)); });
  }

  template <class Step>
  void prepare(Step step) const {
    run(step);
  }

  template <class Step>
  bool any(Step step) const {
    bool found = false;
    run([&](int thread) { found |= step(thread); });
    return found;
  }

  uint32_t scan(Each<uint32_t> &x) const {
    uint32_t sum = 0;
    for (uint32_t &value : x.values) sum += std::exchange(value, sum);
    return sum;
  }

  template <int kMost>
  void rank(Ranking &ranking, Each<uint32_t[kMost]> &x, int each, int bits) const {
    platform::enforce(each <= kMost && 1 << bits <= kThreads, "a ranking has room");
    std::vector<uint32_t *> items(static_cast<size_t>(kThreads * each));
    for (int thread = 0; thread < kThreads; thread++) {
      for (int j = 0; j < each; j++) items[item(thread, j, each)] = &x[thread][j];
    }
    uint16_t next[kThreads + 1] = {};
    for (const uint32_t *digit : items) {
      if (*digit == kNoDigit) continue;
      platform::enforce(*digit >> bits == 0, "a digit has its bits");
      next[*digit + 1]++;
    }
    std::partial_sum(next, next + kThreads + 1, next);
    std::copy_n(next, kThreads + 1, ranking.starts);
    for (uint32_t *digit : items) {
      if (*digit != kNoDigit) *digit = next[*digit]++;
    }
  }
};

namespace platform {

template <class Kernel>
void launch_blocks(const strew_env &env, const uint64_t *guard, int64_t blocks, size_t extra_bytes,
                   const Kernel &kernel) {
  using Shared = typename Kernel::Shared;
  static_assert(std::is_trivially_copyable_v<Kernel> && Kernel::kThreads <= 1024);
  const size_t bytes = sizeof(Shared) + extra_bytes;
  enforce(blocks >= 1 && blocks <= INT32_MAX, "a grid has from 1 to 2^31 - 1 blocks");
  enforce(bytes <= kSharedBytes, "a block's shared memory fits");
  count_launch();
  enqueue(env, [=] {
    if (guard && *guard) return;
    std::vector<char> shared(bytes);
    for_each_shuffled(blocks, [&](int64_t number) {
      std::memset(shared.data(), kJunk, bytes);
      kernel(Block<Kernel::kThreads>{number, blocks}, *reinterpret_cast<Shared *>(shared.data()));
    });
  });
}

inline void fence_for_host() {}

template <class T>
T atomic_add(T *cell, T value) {
  const T before = *cell;
  *cell = before + value;
  return before;
}

inline float flushed(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

/* As in a GPU's global memory, subnormal inputs and results become zeros. */
inline float atomic_add(float *cell, float value) {
  const float before = *cell;
  *cell = flushed(flushed(before) + flushed(value));
  return before;
}

template <class T>
void atomic_min(T *cell, T value) {
  *cell = std::min(*cell, value);
}

template <class T>
void atomic_max(T *cell, T value) {
  *cell = std::max(*cell, value);
}

inline uint32_t atomic_compare_swap(uint32_t *cell, uint32_t expected, uint32_t value) {
  const uint32_t before = *cell;
  if (before == expected) *cell = value;
  return before;
}

inline void atomic_add_four(float *cells, const float (&values)[4]) {
  enforce(reinterpret_cast<uintptr_t>(cells) % 16 == 0, "a vector atomic is aligned");
  for (int i = 0; i < 4; i++) atomic_add(cells + i, values[i]);
}

inline int lowest_bit(int64_t bits) { return __builtin_ctzll(bits); }

inline uint64_t multiply_high(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(__uint128_t{a} * b >> 64);
}

} // namespace platform
} // namespace strew

#endif
