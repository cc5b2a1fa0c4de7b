#include "device.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static cudaGraphExec_t runnable;

static void must(cudaError_t error) {
  if (error == cudaSuccess) return;
  printf("CUDA failed in the test itself: %s\n", cudaGetErrorString(error));
  exit(1);
}

void *device_stream(void) {
  static cudaStream_t stream;
  if (!stream) must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void *device_allocate(size_t bytes) {
  void *memory;
  must(cudaMalloc(&memory, bytes));
  must(cudaMemsetAsync(memory, 0xA7, bytes, device_stream()));
  return memory;
}

void device_free(void *memory) { must(cudaFree(memory)); }

void device_upload(void *to, const void *from, size_t bytes) {
  must(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, device_stream()));
  must(cudaStreamSynchronize(device_stream()));
}

void device_download(void *to, const void *from, size_t bytes) {
  must(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, device_stream()));
  must(cudaStreamSynchronize(device_stream()));
}

void device_begin_capture(void) {
  must(cudaStreamBeginCapture(device_stream(), cudaStreamCaptureModeGlobal));
}

void device_end_capture(void) {
  cudaGraph_t graph;
  must(cudaStreamEndCapture(device_stream(), &graph));
  if (runnable) must(cudaGraphExecDestroy(runnable));
  must(cudaGraphInstantiate(&runnable, graph, 0));
  must(cudaGraphDestroy(graph));
}

void device_replay(void) { must(cudaGraphLaunch(runnable, device_stream())); }
