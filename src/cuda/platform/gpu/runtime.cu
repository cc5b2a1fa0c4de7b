/* Devices, streams and memory, through the CUDA runtime. */
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>
#include <map>
#include <mutex>

#include "cuda/platform/platform.h"
#include "os/environment.h"

namespace strew::platform {
namespace {

/* The runtime keeps its last error, and the next launch would take it for its own. */
void forget_error() { static_cast<void>(cudaGetLastError()); }

/* The runtime takes a thread that has no context to be on device 0, and selecting that device again
 * would create a context there. Only the driver can tell the two apart, and go back to none. */
constexpr int kNoDevice = -1;

/* The back end is not used until `require_device` has found the driver. */
void *driver_function(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name); }

int current_device() {
  static const auto get_device =
      reinterpret_cast<CUresult (*)(CUdevice *)>(driver_function("cuCtxGetDevice"));
  CUdevice device;
  return get_device(&device) == CUDA_SUCCESS ? device : kNoDevice;
}

void restore_device(int device) {
  static const auto set_context =
      reinterpret_cast<CUresult (*)(CUcontext)>(driver_function("cuCtxSetCurrent"));
  if (device == kNoDevice) {
    set_context(nullptr);
  } else if (cudaSetDevice(device) != cudaSuccess) {
    forget_error();
  }
}

/* strew keeps a pool for each device, since the default pool's settings are the application's. */
std::map<int, cudaMemPool_t> pools;
std::mutex pools_mutex;

/* Some virtual GPUs do not. */
bool supports_pools(int device) {
  int supported = 0;
  if (cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device) != cudaSuccess) {
    forget_error();
  }
  return supported != 0;
}

cudaMemPool_t find_pool(int device) {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  const auto found = pools.find(device);
  return found == pools.end() ? nullptr : found->second;
}

cudaMemPool_t create_pool(const strew_env &env) {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  cudaMemPool_t &pool = pools[env.device.id];
  if (pool) return pool; /* Another thread was first. */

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

/* A graph owns the memory that is allocated during its capture, even if a pool is named. So the
 * usual case need not ask about the stream, and a capture need not create a pool. */
cudaError_t try_to_allocate(const strew_env &env, size_t bytes, void **memory) {
  const cudaStream_t stream = stream_of(env);
  if (const cudaMemPool_t pool = find_pool(env.device.id)) {
    return cudaMallocFromPoolAsync(memory, bytes, pool, stream);
  }
  if (supports_pools(env.device.id)) {
    return is_capturing(env) ? cudaMallocAsync(memory, bytes, stream)
                             : cudaMallocFromPoolAsync(memory, bytes, create_pool(env), stream);
  }
  if (is_capturing(env)) {
    fail(env, STREW_ERROR_DEVICE,
         "this call cannot be captured in a CUDA graph: it allocates, and CUDA device %d has no "
         "memory pools",
         env.device.id);
  }
  return cudaMalloc(memory, bytes);
}

/* CUB may report a missing image as an invalid function. The last three mean that there is only
 * PTX for the device, and that the driver cannot compile it. */
bool means_no_image(cudaError_t error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound ||
         error == cudaErrorJitCompilationDisabled;
}

[[noreturn]] void fail_without_image(const strew_env &env, cudaError_t error) {
  int major = 0;
  int minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, env.device.id);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, env.device.id);
  forget_error();
  fail(env, STREW_ERROR_DEVICE,
       "strew has no kernels that CUDA device %d can run; build it again with CUDAARCHS=%d%d (%s)",
       env.device.id, major, minor, cudaGetErrorName(error));
}

} // namespace

void check(const strew_env &env, cudaError_t error, const char *doing) {
  if (error == cudaSuccess) return;
  if (means_no_image(error)) fail_without_image(env, error);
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
  const int previous = current_device();
  if (previous == kNoDevice || previous != env.device.id) {
    require_device(env);
    check(env, cudaSetDevice(env.device.id), "selecting a device");
  }
  return previous;
}

void leave_device(const strew_env &env, int previous) noexcept {
  /* A thread with no context was on device 0 already, and its next call is cheaper with one. */
  if (std::max(previous, 0) != env.device.id) restore_device(previous);
}

namespace {

/* It is compiled for the same architectures as every other kernel. */
__global__ void witness() {}

struct Abilities {
  Limits limits;
  bool overlaps_launches;
};

const Abilities &abilities(const strew_env &env) {
  constexpr int kStaticBytes = 1024; /* This is for what a Block declares itself. */
  thread_local int device = kNoDevice;
  thread_local Abilities known;
  if (device == env.device.id) return known;
  const auto ask = [&](cudaDeviceAttr attribute) {
    int value = 0;
    check(env, cudaDeviceGetAttribute(&value, attribute, env.device.id), "asking about a device");
    return value;
  };
  cudaFuncAttributes image;
  check(env, cudaFuncGetAttributes(&image, witness), "looking for kernels");
  int driver = 0;
  cudaDriverGetVersion(&driver);
  /* A graph can hold overlapping launches from CUDA 12.3 on. */
  known = {{ask(cudaDevAttrMultiProcessorCount),
            ask(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kStaticBytes},
           image.ptxVersion >= 90 && std::min(driver, CUDART_VERSION) >= 12030};
  device = env.device.id;
  return known;
}

} // namespace

Limits limits(const strew_env &env) { return abilities(env).limits; }

void start(const strew_env &env, const void *kernel, int64_t blocks, int threads,
           size_t shared_bytes, std::initializer_list<const void *> arguments) {
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch = {dim3(static_cast<unsigned>(blocks)),
                                     dim3(threads),
                                     shared_bytes,
                                     stream_of(env),
                                     &overlap,
                                     abilities(env).overlaps_launches ? 1U : 0U};
  check(env, cudaLaunchKernelExC(&launch, kernel, const_cast<void **>(arguments.begin())),
        "launching a kernel");
}

void allow_all_shared_memory(const strew_env &env, const void *kernel) {
  check(env,
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(limits(env).shared_bytes)),
        "asking for shared memory");
}

bool is_per_thread(const strew_env &env) { return stream_of(env) == cudaStreamPerThread; }

bool is_capturing(const strew_env &env) {
  cudaStreamCaptureStatus status;
  check(env, cudaStreamIsCapturing(stream_of(env), &status), "asking about the stream");
  return status != cudaStreamCaptureStatusNone;
}

void wait_for_device() noexcept {
  if (cudaDeviceSynchronize() != cudaSuccess) forget_error();
}

void finish_work(const strew_env &env) {
  check(env, cudaDeviceSynchronize(), "waiting for a device");
}

void *allocate_mapped(const strew_env &env, size_t bytes) {
  /* A capture forbids allocating in any other mode, although this is no part of its graph. */
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  void *memory = nullptr;
  const cudaError_t error =
      cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  cudaThreadExchangeStreamCaptureMode(&mode);
  check(env, error, "allocating mapped memory");
  return std::memset(memory, 0, bytes);
}

void *record_event(const strew_env &env) {
  cudaEvent_t event;
  check(env, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  const cudaError_t error = cudaEventRecord(event, stream_of(env));
  if (error != cudaSuccess) destroy_event(event);
  check(env, error, "recording an event");
  return event;
}

void follow_event(const strew_env &env, void *event, bool was_captured) {
  const bool captures = is_capturing(env);
  if (was_captured && !captures) return; /* Only the caller knows when that graph has run. */
  check(
      env,
      cudaStreamWaitEvent(stream_of(env), static_cast<cudaEvent_t>(event),
                          captures && !was_captured ? cudaEventWaitExternal : cudaEventWaitDefault),
      "following another stream");
}

void destroy_event(void *event) noexcept {
  if (cudaEventDestroy(static_cast<cudaEvent_t>(event)) != cudaSuccess) forget_error();
}

void *allocate(const strew_env &env, size_t bytes) {
  void *memory = nullptr;
  const cudaError_t error = try_to_allocate(env, bytes, &memory);
  if (error == cudaErrorMemoryAllocation) {
    forget_error();
    return nullptr;
  }
  check(env, error, "allocating memory");
  return memory;
}

void release(const strew_env &env, void *memory) noexcept {
  if (find_pool(env.device.id) || supports_pools(env.device.id)) {
    if (cudaFreeAsync(memory, stream_of(env)) != cudaSuccess) forget_error();
    return;
  }
  /* cudaFree does not promise to wait for the kernels that still use the memory. */
  cudaStreamSynchronize(stream_of(env));
  cudaFree(memory);
  forget_error();
}

void release_idle_memory() noexcept {
  const std::lock_guard<std::mutex> lock(pools_mutex);
  if (pools.empty()) return;
  const int previous = current_device();
  for (const auto &[device, pool] : pools) {
    if (!pool || cudaSetDevice(device) != cudaSuccess) continue;
    /* A pool holds on to freed memory until the host has seen the freeing happen. */
    wait_for_device();
    cudaMemPoolTrimTo(pool, 0);
  }
  restore_device(previous);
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
