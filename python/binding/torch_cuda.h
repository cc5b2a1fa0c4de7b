/* Runs calls on PyTorch's CUDA tensors as its own kernels run: on the current stream of their
 * device, with scratch from its caching allocator. */
#ifndef STREW_BINDING_TORCH_CUDA_H
#define STREW_BINDING_TORCH_CUDA_H

#include "common.h"

/* Takes the addresses that strew._libraries has found, or None for a PyTorch that lacks them. */
bool read_torch_cuda(PyObject *addresses);
bool has_torch_cuda(void);

/* One call's use of a device. All zeros means that it has entered none. */
typedef struct torch_device {
  void *guard;
  void *stream;
  strew_context *context;
} torch_device;

/* Makes the device current until leave_torch_device, which must follow even a failure. Both need
 * the GIL. */
bool enter_torch_device(int32_t id, torch_device *device);
void leave_torch_device(const torch_device *device);

#endif
