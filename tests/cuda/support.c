#include "support.h"

#include <stdlib.h>
#include <string.h>

static void *upload(void *user, const void *bytes, size_t size) {
  (void)user;
  void *copy = device_allocate(size);
  device_upload(copy, bytes, size);
  return copy;
}

static void download(void *user, void *bytes, void *copy, size_t size) {
  (void)user;
  device_download(bytes, copy, size);
  device_free(copy);
}

placement on_device(void) {
  return (placement){{STREW_CUDA, 0}, device_stream(), upload, download, NULL, false};
}

static void *lend(void *user, size_t bytes, strew_device device, void *stream) {
  lender *loans = user;
  CHECK(bytes > 0 && device.type == STREW_CUDA && stream == device_stream());
  if (++loans->allocations == loans->failing_allocation) return NULL;
  loans->live_bytes += bytes;
  return device_allocate(bytes);
}

static void take_back(void *user, void *memory, size_t bytes, strew_device device, void *stream) {
  lender *loans = user;
  (void)stream;
  CHECK(bytes <= loans->live_bytes && device.type == STREW_CUDA);
  loans->live_bytes -= bytes;
  device_free(memory);
}

void lender_open(lender *loans) {
  *loans = (lender){0};
  strew_context_options options = {.device_allocator = {lend, take_back, loans}};
  CHECK(strew_context_create(&options, &loans->context) == STREW_OK);
}

void lender_close(lender *loans) {
  CHECK(loans->live_bytes == 0);
  strew_context_destroy(loans->context);
}

size_t tensor_bytes(strew_tensor tensor) {
  size_t bytes = (size_t)facts_of(tensor.dtype).bytes;
  for (int d = 0; d < tensor.rank; d++) bytes *= (size_t)tensor.shape[d];
  return bytes;
}

strew_tensor to_device(strew_tensor host) {
  host.data = upload(NULL, host.data, tensor_bytes(host));
  host.device = (strew_device){STREW_CUDA, 0};
  return host;
}

bool holds(strew_tensor tensor, const void *expected) {
  size_t bytes = tensor_bytes(tensor);
  void *got = must_allocate(bytes);
  device_download(got, tensor.data, bytes);
  bool same = memcmp(got, expected, bytes) == 0;
  free(got);
  return same;
}
