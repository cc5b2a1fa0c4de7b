#include "torch_cuda.h"

#include <stdatomic.h>

#include "objects.h"

/* These belong to PyTorch's stable C ABI. Each returns 0 for success, never throws, and runs with
 * or without the GIL. */
static struct {
  int32_t (*create_guard)(int32_t device, void **guard);
  int32_t (*delete_guard)(void *guard);
  int32_t (*current_stream)(int32_t device, void **stream);
  int32_t (*allocate)(uint64_t bytes, void **memory);
  int32_t (*release)(void *memory);
} abi;

/* Making a context is a large part of a small call, so the last one is kept for the next. */
static strew_context *_Atomic spare_context;

bool read_torch_cuda(PyObject *addresses) {
  if (addresses == Py_None) return true;
  unsigned long long found[5];
  static_assert(sizeof found == sizeof abi, "each function has one address");
  if (!PyArg_ParseTuple(addresses, "KKKKK", &found[0], &found[1], &found[2], &found[3],
                        &found[4])) {
    return false;
  }
  memcpy(&abi, found, sizeof abi);
  return true;
}

bool has_torch_cuda(void) { return abi.create_guard != NULL; }

/* PyTorch allocates on its current device and stream, which are the call's. During a capture it
 * takes the memory from the graph's own pool. */
static void *allocate(void *Py_UNUSED(user), size_t bytes, strew_device Py_UNUSED(device),
                      void *Py_UNUSED(stream)) {
  void *memory = NULL;
  return abi.allocate(bytes, &memory) == 0 ? memory : NULL;
}

/* PyTorch remembers each block's device and stream, so any thread may free a plan. */
static void release(void *Py_UNUSED(user), void *memory, size_t Py_UNUSED(bytes),
                    strew_device Py_UNUSED(device), void *Py_UNUSED(stream)) {
  abi.release(memory);
}

bool enter_torch_device(int32_t id, torch_device *device) {
  /* The back end selects the device too, but PyTorch can have its own idea of the current one. */
  if (!has_torch_cuda() || abi.create_guard(id, &device->guard) != 0 ||
      abi.current_stream(id, &device->stream) != 0) {
    PyErr_Format(PyExc_RuntimeError, "PyTorch cannot select CUDA device %d", (int)id);
    return false;
  }
  static const strew_context_options options = {.device_allocator = {allocate, release, NULL}};
  device->context = atomic_exchange(&spare_context, NULL);
  return device->context || check_status(strew_context_create(&options, &device->context));
}

void leave_torch_device(const torch_device *device) {
  if (!device->guard) return;
  abi.delete_guard(device->guard);
  strew_context_destroy(atomic_exchange(&spare_context, device->context));
}
