#include "torch_stack.h"

#include <sys/mman.h>

#include "operand.h"

/* These belong to PyTorch's stable C ABI. Each returns 0 for success, and never throws. */
static struct {
  int32_t (*is_defined)(const torch_value *tensor, bool *answer);
  int32_t (*dtype)(const torch_value *tensor, int32_t *dtype);
  int32_t (*rank)(const torch_value *tensor, int64_t *rank);
  int32_t (*shape)(const torch_value *tensor, const int64_t **shape);
  int32_t (*strides)(const torch_value *tensor, const int64_t **strides);
  int32_t (*offset)(const torch_value *tensor, int64_t *offset);
  int32_t (*memory_to_read)(const torch_value *tensor, void **memory);
  int32_t (*memory_to_write)(const torch_value *tensor, void **memory);
  int32_t (*new_tensor)(int64_t rank, const int64_t *shape, const int64_t *strides, int32_t dtype,
                        int32_t device_type, int32_t device, torch_value **tensor);
  int32_t (*assign_tensor)(const torch_value *from, torch_value *to);
  int32_t (*delete_tensor)(torch_value *tensor);
  int32_t (*new_value)(int64_t integer, torch_value **value);
  int32_t (*delete_value)(torch_value *value);
} abi;

bool read_torch_stack_abi(PyObject *addresses) {
  const char *bytes;
  Py_ssize_t size;
  if (!PyArg_Parse(addresses, "y#", &bytes, &size)) return false;
  if (size == sizeof abi) {
    memcpy(&abi, bytes, sizeof abi);
    return true;
  }
  PyErr_SetString(PyExc_ValueError, "each function needs one address");
  return false;
}

/* ---- Arguments ---- */

/* The positions are those of c10::ScalarType. */
static const strew_dtype DTYPES[] = {STREW_UINT8,      STREW_INT8,    STREW_INT16,
                                     STREW_INT32,      STREW_INT64,   STREW_FLOAT16,
                                     STREW_FLOAT32,    STREW_FLOAT64, [9] = STREW_COMPLEX64,
                                     STREW_COMPLEX128, STREW_BOOL,    [15] = STREW_BFLOAT16};

bool read_stack_shape(const torch_value *value, stack_tensor *result) {
  bool is_defined = false;
  int64_t rank;
  result->tensor = (strew_tensor){0};
  if (value->tag != TORCH_TAG_TENSOR || abi.is_defined(value, &is_defined) || !is_defined ||
      abi.dtype(value, &result->torch_dtype) || abi.rank(value, &rank) ||
      abi.shape(value, &result->tensor.shape)) {
    return false;
  }
  result->tensor.rank = (int32_t)rank;
  if ((size_t)result->torch_dtype < sizeof DTYPES / sizeof *DTYPES) {
    result->tensor.dtype = DTYPES[result->torch_dtype];
  }
  return true;
}

bool read_stack_tensor(const torch_value *value, bool is_written, stack_tensor *result) {
  strew_tensor *tensor = &result->tensor;
  const int64_t *steps;
  int64_t offset;
  /* Asking to write would copy a tensor that shares its memory lazily. */
  if (!read_stack_shape(value, result) || !tensor->dtype || tensor->rank > STREW_MAX_RANK ||
      abi.strides(value, &steps) || abi.offset(value, &offset) ||
      (is_written ? abi.memory_to_write : abi.memory_to_read)(value, &tensor->data) ||
      !tensor->data) {
    return false;
  }
  int64_t bytes = strew_dtype_bytes(tensor->dtype);
  for (int d = 0; d < tensor->rank; d++) {
    if (tensor->shape[d] == 0) return false;
    result->strides[d] = tensor->shape[d] > 1 ? steps[d] * bytes : 0;
  }
  tensor->strides = result->strides;
  result->storage = (const char *)tensor->data - offset * bytes;
  return result->storage != NULL;
}

stack_layout layout_on_stack(const torch_value *value) {
  stack_layout layout = {true, true, false};
  stack_tensor given;
  const int64_t *steps;
  if (!read_stack_shape(value, &given) || abi.strides(value, &steps)) return layout;
  int64_t span = 0, count = 1;
  for (int d = given.tensor.rank - 1; d >= 0; d--) {
    const int64_t length = given.tensor.shape[d];
    layout.is_packed &= length == 1 || steps[d] == count;
    layout.is_broadcast |= length > 1 && steps[d] == 0;
    count *= length;
    if (steps[d] == 0) continue;
    layout.is_row_major &= steps[d] >= span;
    span = length * steps[d];
  }
  return layout;
}

/* ---- Results ---- */

/* glibc maps each block of this size afresh, so its page faults cost more than the call. A smaller
 * one may lie in the heap, whose pages are mostly there already, and where the advice would outlive
 * the tensor. */
static const size_t FRESH_BYTES = (size_t)32 << 20;
static const size_t HUGE_PAGE_BYTES = (size_t)2 << 20;

void advise_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < FRESH_BYTES) return;
  size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES;
  size_t length = (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
  madvise((char *)memory + skipped, length, MADV_HUGEPAGE); /* A refusal does no harm. */
#endif
}

void *new_stack_result(void *user, const strew_tensor *like) {
  stack_result *result = user;
  int64_t strides[STREW_MAX_RANK], count = 1;
  for (int d = like->rank - 1; d >= 0; d--) {
    strides[d] = count;
    if (like->shape[d] > 1) count *= like->shape[d];
  }
  void *memory;
  if (element_count(like) == 0 ||
      abi.new_tensor(like->rank, like->shape, strides, result->torch_dtype, TORCH_CPU, 0,
                     &result->handle) ||
      abi.memory_to_write(result->handle, &memory)) {
    return NULL;
  }
  advise_huge_pages(memory, (size_t)(count * strew_dtype_bytes(like->dtype)));
  return memory;
}

void drop_stack_result(stack_result *result) {
  if (result->handle) abi.delete_tensor(result->handle);
}

void return_from_kernel(torch_values *stack, int argument_count, const torch_value *result) {
  torch_value *first = stack->end - argument_count;
  if (result != first) abi.assign_tensor(result, first);
  while (stack->end > first + 1) {
    /* PyTorch exports no destructor for a value, but will delete one that it has made. */
    torch_value *holder, *last = --stack->end;
    if (abi.new_value(0, &holder)) continue;
    *holder = *last;
    abi.delete_value(holder);
  }
}
