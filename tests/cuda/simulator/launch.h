/* The launchers and atomics that src/cuda/platform/platform.h describes, on one CPU thread. Threads
 * and tasks run in a new order each time, and shared memory and registers start as junk. */
#ifndef TESTS_CUDA_SIMULATOR_LAUNCH_H
#define TESTS_CUDA_SIMULATOR_LAUNCH_H

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <type_traits>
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

template <class Kernel>
void launch(const strew_env &env, int64_t threads, const Kernel &kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  enforce(threads >= 0, "a thread count is not negative");
  enqueue(env, [=] { for_each_shuffled(threads, std::cref(kernel)); });
}

template <class Kernel>
void run_task(const Kernel &kernel, int64_t task) {
  const auto shared = std::make_unique<typename Kernel::Shared>();
  std::vector<typename Kernel::Local> locals(Kernel::kThreads);
  std::memset(shared.get(), kJunk, sizeof *shared);
  std::memset(locals.data(), kJunk, locals.size() * sizeof locals[0]);
  const int64_t phases = kernel.begin(task, 0, locals[0]);
  for (int thread = 1; thread < Kernel::kThreads; thread++) {
    enforce(kernel.begin(task, thread, locals[thread]) == phases, "all threads meet each barrier");
  }
  for (int64_t phase = 0; phase < phases; phase++) {
    for_each_shuffled(Kernel::kThreads, [&](int64_t thread) {
      kernel.run(phase, static_cast<int>(thread), *shared, locals[thread]);
    });
  }
}

template <class Kernel>
void launch_blocks(const strew_env &env, int64_t blocks, const Kernel &kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  static_assert(Kernel::kThreads <= 1024 && sizeof(typename Kernel::Shared) <= 48 * 1024);
  enforce(blocks >= 1 && blocks <= INT32_MAX, "a grid has from 1 to 2^31 - 1 blocks");
  enqueue(env, [=] {
    for_each_shuffled(kernel.tasks(), [&](int64_t task) { run_task(kernel, task); });
  });
}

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

inline uint64_t multiply_high(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(__uint128_t{a} * b >> 64);
}

} // namespace platform
} // namespace strew

#endif
