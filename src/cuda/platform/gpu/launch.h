/* The launchers and atomics that platform.h describes, on a GPU. */
#ifndef STREW_CUDA_PLATFORM_GPU_LAUNCH_H
#define STREW_CUDA_PLATFORM_GPU_LAUNCH_H

#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <type_traits>

#include "core/backend.h"

#define STREW_KERNEL __device__ __forceinline__
#define STREW_RARE_KERNEL __device__ __noinline__
#define STREW_UNROLL _Pragma("unroll")
#define STREW_NO_UNROLL _Pragma("unroll 1")

#include "block.h"

namespace strew {
using Vector = uint4;
}

namespace strew::platform {

void check(const strew_env &env, cudaError_t error, const char *doing);

inline cudaStream_t stream_of(const strew_env &env) {
  return static_cast<cudaStream_t>(env.stream);
}

constexpr int kBlockThreads = 256;
constexpr int64_t kMostBlocks = INT32_MAX;

#if __CUDA_ARCH__ == 750
constexpr int kResidentThreads = 1024;
#else
constexpr int kResidentThreads = 1536; /* Some later GPUs hold 2048. */
#endif

template <class Kernel>
constexpr int kResidentBlocks = std::min(Kernel::kBlocksAtOnce,
                                         kResidentThreads / Kernel::kThreads);

/* From sm_90 on, a kernel may be set up while the one before it runs, and then waits here. */
STREW_KERNEL void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

void start(const strew_env &env, const void *kernel, int64_t blocks, int threads,
           size_t shared_bytes, std::initializer_list<const void *> arguments);

/* __grid_constant__ lets a kernel index its own arrays without first copying them. */
template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    run_threads(const __grid_constant__ Kernel kernel, const uint64_t *guard, int64_t first,
                int64_t end) {
  await_earlier_work();
  const int64_t thread = first + int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < end && !(guard && *guard)) kernel(thread);
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, kResidentBlocks<Kernel>)
    run_blocks(const __grid_constant__ Kernel kernel, const uint64_t *guard) {
  extern __shared__ Vector shared[];
  await_earlier_work();
  if (guard && *guard) return;
  kernel(Block<Kernel::kThreads>{blockIdx.x, gridDim.x},
         *reinterpret_cast<typename Kernel::Shared *>(shared));
}

template <class Kernel>
void launch(const strew_env &env, const uint64_t *guard, int64_t threads, const Kernel &kernel) {
  for (int64_t first = 0; first < threads; first += kMostBlocks * kBlockThreads) {
    const int64_t blocks = std::min((threads - first - 1) / kBlockThreads + 1, kMostBlocks);
    start(env, reinterpret_cast<const void *>(run_threads<Kernel>), blocks, kBlockThreads, 0,
          {&kernel, &guard, &first, &threads});
  }
}

/* A kernel gets more than 48 KiB of shared memory only if it has asked, on that device. */
void allow_all_shared_memory(const strew_env &env, const void *kernel);

template <class Kernel>
void launch_blocks(const strew_env &env, const uint64_t *guard, int64_t blocks, size_t extra_bytes,
                   const Kernel &kernel) {
  static std::atomic<int> allowed_device = -1;
  const size_t bytes = sizeof(typename Kernel::Shared) + extra_bytes;
  if (bytes > (47 << 10) && allowed_device != env.device.id) {
    allow_all_shared_memory(env, reinterpret_cast<const void *>(run_blocks<Kernel>));
    allowed_device = env.device.id;
  }
  start(env, reinterpret_cast<const void *>(run_blocks<Kernel>), blocks, Kernel::kThreads, bytes,
        {&kernel, &guard});
}

/* Orders this thread's writes as the host sees them. */
STREW_KERNEL void fence_for_host() { __threadfence_system(); }

/* CUDA's 64-bit atomics are declared for long long, and int64_t is long. */
template <class T>
using Native =
    std::conditional_t<std::is_same_v<T, int64_t>, long long,
                       std::conditional_t<std::is_same_v<T, uint64_t>, unsigned long long, T>>;

template <class T>
STREW_KERNEL T atomic_add(T *cell, T value) {
  return atomicAdd(reinterpret_cast<Native<T> *>(cell), value);
}

template <class T>
STREW_KERNEL void atomic_min(T *cell, T value) {
  atomicMin(reinterpret_cast<Native<T> *>(cell), value);
}

template <class T>
STREW_KERNEL void atomic_max(T *cell, T value) {
  atomicMax(reinterpret_cast<Native<T> *>(cell), value);
}

STREW_KERNEL uint32_t atomic_compare_swap(uint32_t *cell, uint32_t expected, uint32_t value) {
  return atomicCAS(cell, expected, value);
}

/* `cells` is in global memory, and aligned to 16 bytes. */
STREW_KERNEL void atomic_add_four(float *cells, const float (&values)[4]) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4 *>(cells),
            make_float4(values[0], values[1], values[2], values[3]));
#else
  for (int i = 0; i < 4; i++) atomicAdd(cells + i, values[i]);
#endif
}

STREW_KERNEL int lowest_bit(int64_t bits) { return __ffsll(bits) - 1; }

STREW_KERNEL uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

} // namespace strew::platform

#endif
