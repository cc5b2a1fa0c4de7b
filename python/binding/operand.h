/* A tensor that the core can take, with what the binding must remember about its object. */
#ifndef STREW_BINDING_OPERAND_H
#define STREW_BINDING_OPERAND_H

#include "common.h"

/* It has its own copy of the shape, which another thread could change. It points into itself, so it
 * cannot be moved. It owns no reference, since the call holds those. */
typedef struct operand {
  strew_tensor tensor;  /* Its type is 0 for an array whose elements strew cannot move. */
  PyArray_Descr *descr; /* It is NULL for a plan. */
  /* This is how the elements differ from `descr`, which is in the machine's byte order. Elements of
   * several words keep their own order in `descr` instead. */
  strew_byte_order byte_order;
  PyObject *adapter;      /* It is a strew._libraries.Tensor, or NULL if none was needed. */
  PyObject *torch_tensor; /* It is NULL unless the object is a PyTorch tensor. */
  bool writable;
  int64_t shape[STREW_MAX_RANK];
  int64_t strides[STREW_MAX_RANK];
  char element[STREW_MAX_ELEMENT_BYTES]; /* A Python number is stored here. */
} operand;

/* Starts a read-only operand on the CPU. The caller sets its shape, strides and descr. */
bool start_operand(operand *result, void *data, strew_dtype dtype, int rank, const char *name);

/* A double cannot overflow, and the core has not checked the shape yet. */
double element_count(const strew_tensor *tensor);

/* How many of the tensor's type make one element. It is 1 unless strew has no type of that size. */
static inline int64_t word_count(const operand *given) {
  return PyDataType_ELSIZE(given->descr) / strew_dtype_bytes(given->tensor.dtype);
}

static inline bool is_on_cpu(const operand *given) {
  return given->tensor.device.type == STREW_CPU;
}

/* Whether row-major order visits the elements at one constant stride. False sets no error. */
bool has_flat_stride(const operand *given, int64_t *stride);
bool is_contiguous(const operand *given);

/* Cuts each broadcast axis to one element, and saves the shape for restore_broadcast_axes. */
void cut_broadcast_axes(operand *given, int64_t *full_shape);
void restore_broadcast_axes(operand *given, const int64_t *full_shape);

#endif
