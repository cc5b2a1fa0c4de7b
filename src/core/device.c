#include "core/device.h"

#include "core/error.h"

strew_status strew_cuda_backend(const strew_backend **backend) {
  *backend = NULL;
  return strew_fail(STREW_ERROR_DEVICE, "this build of strew has no CUDA back end");
}

const strew_backend *strew_loaded_cuda_backend(void) { return NULL; }
