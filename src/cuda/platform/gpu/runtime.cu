/* Devices, streams and memory, through the CUDA runtime. */
#include <map>
#include <mutex>

#include "cuda/platform/platform.h"
#include "os/environment.h"

namespace strew::platform {
namespace {

/* strew keeps a pool for each device, since the default pool's settings are the application's. */
std::map<int, cudaMemPool_t> pools;
std::mutex pools_mutex;

cudaMemPool_t pool_of(const strew_env &env) {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  cudaMemPool_t &pool = pools[env.device.id];
  if (pool) return pool;

  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = env.device.id;
  cudaMemPool_t created;
  check(env, cudaMemPoolCreate(&created, &properties), "creating a memory pool");
  pool = created;
  auto limit = static_cast<uint64_t>(strew_cache_limit());
  check(env, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &limit),
        "limiting a memory pool");
  return pool;
}

/* The runtime keeps its last error, and the next launch would take it for its own. */
void forget_error() { static_cast<void>(cudaGetLastError()); }

} // namespace

void check(const strew_env &env, cudaError_t error, const char *doing) {
  if (error == cudaSuccess) return;
  forget_error();
  fail(env, error == cudaErrorMemoryAllocation ? STREW_ERROR_MEMORY : STREW_ERROR_DEVICE,
       "CUDA failed while %s: %s (%s)", doing, cudaGetErrorString(error), cudaGetErrorName(error));
}

void require_device(const strew_env &env) {
  int driver = 0;
  int devices = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t error = cudaGetDeviceCount(&devices);
  forget_error();
  if (driver == 0 || error == cudaErrorStubLibrary) {
    fail(env, STREW_ERROR_DEVICE, "no CUDA driver is installed");
  }
  if (error == cudaErrorInsufficientDriver) {
    fail(env, STREW_ERROR_DEVICE,
         "the CUDA driver is too old: it runs CUDA %d.%d, and strew was built with CUDA %d.%d",
         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  }
  if (error == cudaErrorNoDevice) fail(env, STREW_ERROR_DEVICE, "no CUDA device is visible");
  check(env, error, "looking for a device");
  if (env.device.id < 0 || env.device.id >= devices) {
    fail(env, STREW_ERROR_DEVICE, "there is no CUDA device %d, only %d in all", env.device.id,
         devices);
  }
}

int enter_device(const strew_env &env) {
  int previous = 0;
  check(env, cudaGetDevice(&previous), "asking for the current device");
  if (previous != env.device.id) {
    require_device(env);
    check(env, cudaSetDevice(env.device.id), "selecting a device");
  }
  return previous;
}

void leave_device(const strew_env &env, int previous) noexcept {
  if (previous != env.device.id && cudaSetDevice(previous) != cudaSuccess) forget_error();
}

bool is_capturing(const strew_env &env) {
  cudaStreamCaptureStatus status;
  check(env, cudaStreamIsCapturing(stream_of(env), &status), "asking about the stream");
  return status != cudaStreamCaptureStatusNone;
}

void wait_for_device() noexcept {
  if (cudaDeviceSynchronize() != cudaSuccess) forget_error();
}

void *allocate(const strew_env &env, size_t bytes) {
  void *memory = nullptr;
  /* A graph owns the memory that it allocates, so capture needs no pool. */
  const cudaError_t error =
      is_capturing(env) ? cudaMallocAsync(&memory, bytes, stream_of(env))
                        : cudaMallocFromPoolAsync(&memory, bytes, pool_of(env), stream_of(env));
  if (error == cudaErrorMemoryAllocation) {
    forget_error();
    return nullptr;
  }
  check(env, error, "allocating memory");
  return memory;
}

void release(const strew_env &env, void *memory) noexcept {
  if (cudaFreeAsync(memory, stream_of(env)) != cudaSuccess) forget_error();
}

void release_idle_memory() noexcept {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  int previous = 0;
  if (pools.empty() || cudaGetDevice(&previous) != cudaSuccess) return forget_error();
  for (const auto &[device, pool] : pools) {
    if (!pool || cudaSetDevice(device) != cudaSuccess) continue;
    /* A pool holds on to freed memory until the host has seen the freeing happen. */
    wait_for_device();
    cudaMemPoolTrimTo(pool, 0);
  }
  cudaSetDevice(previous);
  forget_error();
}

void set_bytes(const strew_env &env, void *memory, int byte, size_t bytes) {
  check(env, cudaMemsetAsync(memory, byte, bytes, stream_of(env)), "clearing memory");
}

void download(const strew_env &env, void *to, const void *from, size_t bytes) {
  check(env, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(env)),
        "reading from the device");
  check(env, cudaStreamSynchronize(stream_of(env)), "waiting for the stream");
}

} // namespace strew::platform
