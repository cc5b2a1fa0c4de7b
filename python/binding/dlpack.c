#include "dlpack.h"

#include "ndarray.h"

static unsigned kind_of(uint8_t code) {
  return code == DLPACK_BOOL      ? STREW_KIND_BOOL
         : code == DLPACK_INT     ? STREW_KIND_SIGNED
         : code == DLPACK_UINT    ? STREW_KIND_UNSIGNED
         : code == DLPACK_FLOAT   ? STREW_KIND_FLOAT
         : code == DLPACK_COMPLEX ? STREW_KIND_COMPLEX
                                  : 0;
}

/* The result is borrowed, because strew._dtypes keeps it for ever. */
static PyArray_Descr *descr_that_numpy_lacks(const dlpack_tensor *from) {
  PyObject *descr = call_helper("strew._dtypes", "dlpack_dtype",
                                Py_BuildValue("iii", from->code, from->bits, from->lanes));
  Py_XDECREF(descr);
  return (PyArray_Descr *)descr;
}

static bool read_type(const dlpack_tensor *from, const char *name, operand *result) {
  /* It is common enough to spare it the call into Python. */
  static PyArray_Descr *_Atomic bfloat16;
  if (from->code == DLPACK_BFLOAT && from->bits == 16 && from->lanes == 1) {
    if (!bfloat16) bfloat16 = descr_that_numpy_lacks(from);
    result->tensor.dtype = STREW_BFLOAT16;
    result->descr = bfloat16;
    return result->descr != NULL;
  }
  int bits = from->bits * from->lanes, bytes = bits % 8 ? 0 : bits / 8;
  result->tensor.dtype = strew_find_dtype(from->lanes == 1 ? kind_of(from->code) : 0, bytes);
  result->descr = numpy_descr(result->tensor.dtype);
  if (result->descr) return true;
  result->tensor.dtype = strew_find_dtype(STREW_KIND_OPAQUE, bytes);
  if (!result->tensor.dtype) {
    PyErr_Format(PyExc_TypeError, "%s has elements of %d bits, not 1, 2, 4, 8 or 16 bytes", name,
                 bits);
    return false;
  }
  result->descr = descr_that_numpy_lacks(from);
  return result->descr != NULL;
}

static bool read_device(const dlpack_tensor *from, const char *name, strew_device *device) {
  if (from->device_type == DLPACK_CPU || from->device_type == DLPACK_CUDA_HOST) return true;
  *device = (strew_device){STREW_CUDA, from->device_id};
  if (from->device_type == DLPACK_CUDA || from->device_type == DLPACK_CUDA_MANAGED) return true;
  PyErr_Format(PyExc_TypeError, "%s is on DLPack device type %d, which is neither CPU nor CUDA",
               name, from->device_type);
  return false;
}

/* CuPy 13.6 to 14.2 divide a stride by the element's size as unsigned numbers, so a negative one
 * arrives as a huge positive one. The same arithmetic in reverse restores it. */
static int64_t restore_sign(int64_t step, int64_t bytes) {
  uint64_t stride;
  bool is_wrapped = step > 0 && !__builtin_mul_overflow(step, bytes, &stride) && stride > INT64_MAX;
  return is_wrapped ? (int64_t)stride / bytes : step;
}

static bool read_layout(const dlpack_tensor *from, const char *name, operand *result) {
  int64_t bytes = strew_dtype_bytes(result->tensor.dtype);
  int64_t dense = 1;
  bool overflows = false, empty = false;
  for (int d = from->rank - 1; d >= 0; d--) {
    int64_t length = from->shape[d];
    int64_t step = from->strides ? from->strides[d] : dense;
    if (from->strides && !is_on_cpu(result)) step = restore_sign(step, bytes);
    result->shape[d] = length;
    empty |= length == 0;
    overflows |= __builtin_mul_overflow(length > 1 ? step : 0, bytes, &result->strides[d]);
    overflows |= __builtin_mul_overflow(dense, length, &dense);
  }
  if (empty || (!overflows && from->data)) return true;
  PyErr_Format(PyExc_ValueError, overflows ? "the size of %s overflows" : "%s has no memory", name);
  return false;
}

bool describe_dlpack_tensor(const dlpack_tensor *from, const char *name, operand *result) {
  char *data = from->data ? (char *)from->data + from->byte_offset : NULL;
  return start_operand(result, data, 0, from->rank, name) && read_type(from, name, result) &&
         read_device(from, name, &result->tensor.device) && read_layout(from, name, result);
}

static bool describe_capsule(PyObject *capsule, const char *name, operand *result) {
  const dlpack_tensor *from;
  bool writable = false; /* An unversioned capsule cannot say. */
  if (PyCapsule_IsValid(capsule, "dltensor")) {
    from = PyCapsule_GetPointer(capsule, "dltensor");
  } else if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    const dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1) {
      PyErr_Format(PyExc_TypeError, "%s uses DLPack version %u; strew reads version 1", name,
                   versioned->major);
      return false;
    }
    from = &versioned->tensor;
    writable = !(versioned->flags & (DLPACK_READ_ONLY | DLPACK_IS_COPIED));
  } else {
    PyErr_Format(PyExc_TypeError, "%s did not give an unused DLPack capsule", name);
    return false;
  }
  if (!describe_dlpack_tensor(from, name, result)) return false;
  result->writable = writable;
  return true;
}

bool describe_exported(references *held, PyObject *exported, const char *name, operand *result) {
  if (!exported) return false;
  return PyArray_Check(exported) ? describe_array(held, exported, name, result)
                                 : describe_capsule(exported, name, result);
}
