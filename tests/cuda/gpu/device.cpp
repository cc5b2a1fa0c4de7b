#include "device.h"

#include <cuda_runtime_api.h>
#include <cstdio>
#include <cstdlib>

static cudaStream_t stream;
static cudaGraphExec_t runnable;

static void must(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("CUDA failed in the test itself: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

static cudaStream_t own_stream() {
  if (!stream) must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void *device_stream() { return own_stream(); }

void *device_allocate(size_t bytes) {
  void *memory;
  must(cudaMalloc(&memory, bytes));
  must(cudaMemsetAsync(memory, 0xA7, bytes, own_stream()));
  return memory;
}

void device_free(void *memory) { must(cudaFree(memory)); }

void device_upload(void *to, const void *from, size_t bytes) {
  must(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, own_stream()));
  must(cudaStreamSynchronize(own_stream()));
}

void device_download(void *to, const void *from, size_t bytes) {
  must(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, own_stream()));
  must(cudaStreamSynchronize(own_stream()));
}

bool device_count(device_counts * /*counts*/) { return false; }

void device_begin_capture() {
  must(cudaStreamBeginCapture(own_stream(), cudaStreamCaptureModeGlobal));
}

void device_end_capture() {
  cudaGraph_t graph;
  must(cudaStreamEndCapture(own_stream(), &graph));
  if (runnable) must(cudaGraphExecDestroy(runnable));
  must(cudaGraphInstantiate(&runnable, graph, 0));
  must(cudaGraphDestroy(graph));
}

void device_replay() { must(cudaGraphLaunch(runnable, own_stream())); }
