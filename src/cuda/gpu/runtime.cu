/* Devices, streams and memory, through the CUDA runtime. */
#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda/platform.h"

namespace strew::platform {
namespace {

/* strew's own pools, by device: the default pool's settings belong to the application. */
std::map<int, cudaMemPool_t> pools;
std::mutex pools_mutex;

uint64_t idle_bytes_limit() {
  const char *text = std::getenv("STREW_CACHE_BYTES");
  char *end = nullptr;
  const long long bytes = text ? std::strtoll(text, &end, 10) : -1;
  return bytes >= 0 && end != text && *end == '\0' ? bytes : 512 << 20;
}

cudaMemPool_t pool_of(const strew_env &site) {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  cudaMemPool_t &pool = pools[site.device.id];
  if (pool) return pool;

  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = site.device.id;
  cudaMemPool_t created;
  check(site, cudaMemPoolCreate(&created, &properties), "creating a memory pool");
  pool = created;
  uint64_t limit = idle_bytes_limit();
  check(site, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &limit),
        "limiting a memory pool");
  return pool;
}

/* The runtime keeps its last error, and the next launch would take it for its own. */
void forget_error() { static_cast<void>(cudaGetLastError()); }

} // namespace

void check(const strew_env &site, cudaError_t error, const char *doing) {
  if (error == cudaSuccess) return;
  forget_error();
  fail(site, error == cudaErrorMemoryAllocation ? STREW_ERROR_MEMORY : STREW_ERROR_DEVICE,
       "CUDA failed while %s: %s (%s)", doing, cudaGetErrorString(error), cudaGetErrorName(error));
}

void require_device(const strew_env &site) {
  int driver = 0;
  int devices = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t error = cudaGetDeviceCount(&devices);
  forget_error();
  if (driver == 0 || error == cudaErrorStubLibrary) {
    fail(site, STREW_ERROR_DEVICE, "no CUDA driver is installed");
  }
  if (error == cudaErrorInsufficientDriver) {
    fail(site, STREW_ERROR_DEVICE,
         "the CUDA driver is too old: it runs CUDA %d.%d, and strew was built with CUDA %d.%d",
         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  }
  if (error == cudaErrorNoDevice) fail(site, STREW_ERROR_DEVICE, "no CUDA device is visible");
  check(site, error, "looking for a device");
  if (site.device.id < 0 || site.device.id >= devices) {
    fail(site, STREW_ERROR_DEVICE, "there is no CUDA device %d, only %d in all", site.device.id,
         devices);
  }
}

int enter_device(const strew_env &site) {
  int previous = 0;
  check(site, cudaGetDevice(&previous), "asking for the current device");
  if (previous != site.device.id) {
    require_device(site);
    check(site, cudaSetDevice(site.device.id), "selecting a device");
  }
  return previous;
}

void leave_device(const strew_env &site, int previous) noexcept {
  if (previous != site.device.id && cudaSetDevice(previous) != cudaSuccess) forget_error();
}

bool is_capturing(const strew_env &site) {
  cudaStreamCaptureStatus status;
  check(site, cudaStreamIsCapturing(stream_of(site), &status), "asking about the stream");
  return status != cudaStreamCaptureStatusNone;
}

void wait_for_device() noexcept {
  if (cudaDeviceSynchronize() != cudaSuccess) forget_error();
}

void *allocate(const strew_env &site, size_t bytes) {
  void *memory = nullptr;
  /* A graph owns the memory that it allocates, so capture needs no pool. */
  const cudaError_t error =
      is_capturing(site) ? cudaMallocAsync(&memory, bytes, stream_of(site))
                         : cudaMallocFromPoolAsync(&memory, bytes, pool_of(site), stream_of(site));
  if (error == cudaErrorMemoryAllocation) {
    forget_error();
    return nullptr;
  }
  check(site, error, "allocating memory");
  return memory;
}

void release(const strew_env &site, void *memory) noexcept {
  if (cudaFreeAsync(memory, stream_of(site)) != cudaSuccess) forget_error();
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

void set_bytes(const strew_env &site, void *memory, int byte, size_t bytes) {
  check(site, cudaMemsetAsync(memory, byte, bytes, stream_of(site)), "clearing memory");
}

void download(const strew_env &site, void *to, const void *from, size_t bytes) {
  check(site, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(site)),
        "reading from the device");
  check(site, cudaStreamSynchronize(stream_of(site)), "waiting for the stream");
}

} // namespace strew::platform
