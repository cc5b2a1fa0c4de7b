#include "operand.h"

bool start_operand(operand *result, void *data, strew_dtype dtype, int rank, const char *name) {
  if (rank < 0 || rank > STREW_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s has rank %d; the limit is %d", name, rank, STREW_MAX_RANK);
    return false;
  }
  result->tensor =
      (strew_tensor){data, dtype, rank, result->shape, result->strides, {STREW_CPU, 0}};
  result->descr = NULL;
  result->byte_order = (strew_byte_order){{0}};
  result->adapter = result->torch_tensor = NULL;
  result->writable = false;
  return true;
}

double element_count(const strew_tensor *tensor) {
  double count = 1;
  for (int d = 0; d < tensor->rank; d++) count *= (double)tensor->shape[d];
  return count;
}

bool has_flat_stride(const operand *given, int64_t *stride) {
  *stride = strew_dtype_bytes(given->tensor.dtype);
  if (element_count(&given->tensor) == 0) return true;
  int64_t inner = 1;
  for (int d = given->tensor.rank - 1; d >= 0; d--) {
    if (given->shape[d] == 1) continue;
    if (inner == 1) *stride = given->strides[d];
    int64_t expected;
    if (__builtin_mul_overflow(*stride, inner, &expected) || given->strides[d] != expected ||
        __builtin_mul_overflow(inner, given->shape[d], &inner)) {
      return false;
    }
  }
  return true;
}

bool is_contiguous(const operand *given) {
  int64_t stride;
  return has_flat_stride(given, &stride) && stride == strew_dtype_bytes(given->tensor.dtype);
}

void cut_broadcast_axes(operand *given, int64_t *full_shape) {
  for (int d = 0; d < given->tensor.rank; d++) {
    full_shape[d] = given->shape[d];
    if (given->strides[d] == 0 && given->shape[d] > 1) given->shape[d] = 1;
  }
}

void restore_broadcast_axes(operand *given, const int64_t *full_shape) {
  for (int d = 0; d < given->tensor.rank; d++) {
    if (given->shape[d] != full_shape[d]) given->strides[d] = 0;
    given->shape[d] = full_shape[d];
  }
}
