/* The launchers and atomics that platform.h describes, on a GPU. */
#ifndef STREW_CUDA_PLATFORM_GPU_LAUNCH_H
#define STREW_CUDA_PLATFORM_GPU_LAUNCH_H

#include <cuda_runtime.h>

#include <algorithm>
#include <type_traits>

#include "core/backend.h"

#define STREW_KERNEL __device__ __forceinline__
#define STREW_RARE_KERNEL __device__ __noinline__
#define STREW_UNROLL _Pragma("unroll")
#define STREW_NO_UNROLL _Pragma("unroll 1")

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

/* __grid_constant__ lets a kernel index its own arrays without first copying them. */
template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    run_threads(const __grid_constant__ Kernel kernel, int64_t first, int64_t end) {
  const int64_t thread = first + int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < end) kernel(thread);
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, 2)
    run_blocks(const __grid_constant__ Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  const int thread = static_cast<int>(threadIdx.x);
  const int64_t tasks = kernel.tasks();
  for (int64_t task = blockIdx.x; task < tasks; task += gridDim.x) {
    typename Kernel::Local local;
    const int64_t phases = kernel.begin(task, thread, local);
    for (int64_t phase = 0; phase < phases; phase++) {
      kernel.run(phase, thread, shared, local);
      __syncthreads();
    }
  }
}

template <class Kernel>
void launch(const strew_env &env, int64_t threads, const Kernel &kernel) {
  for (int64_t first = 0; first < threads; first += kMostBlocks * kBlockThreads) {
    const int64_t blocks = std::min((threads - first - 1) / kBlockThreads + 1, kMostBlocks);
    run_threads<<<static_cast<unsigned>(blocks), kBlockThreads, 0, stream_of(env)>>>(kernel, first,
                                                                                     threads);
    check(env, cudaGetLastError(), "launching a kernel");
  }
}

template <class Kernel>
void launch_blocks(const strew_env &env, int64_t blocks, const Kernel &kernel) {
  run_blocks<<<static_cast<unsigned>(blocks), Kernel::kThreads, 0, stream_of(env)>>>(kernel);
  check(env, cudaGetLastError(), "launching a kernel");
}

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

STREW_KERNEL uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

} // namespace strew::platform

#endif
