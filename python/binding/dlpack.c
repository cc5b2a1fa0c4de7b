/* Reads DLPack capsules. They are held for the length of a call but never consumed, so each
 * capsule's own destructor runs the producer's deleter. */
#include "dlpack.h"

#include "binding.h"

static const struct {
  uint8_t code, bits;
  strew_dtype dtype;
  int numpy;
} numeric_types[] = {
    {DLPACK_FLOAT, 32, STREW_FLOAT32, NPY_FLOAT32},
    {DLPACK_INT, 64, STREW_INT64, NPY_INT64},
    {DLPACK_FLOAT, 64, STREW_FLOAT64, NPY_FLOAT64},
    {DLPACK_FLOAT, 16, STREW_FLOAT16, NPY_FLOAT16},
    {DLPACK_BOOL, 8, STREW_BOOL, NPY_BOOL},
    {DLPACK_INT, 8, STREW_INT8, NPY_INT8},
    {DLPACK_INT, 16, STREW_INT16, NPY_INT16},
    {DLPACK_INT, 32, STREW_INT32, NPY_INT32},
    {DLPACK_UINT, 8, STREW_UINT8, NPY_UINT8},
    {DLPACK_UINT, 16, STREW_UINT16, NPY_UINT16},
    {DLPACK_UINT, 32, STREW_UINT32, NPY_UINT32},
    {DLPACK_UINT, 64, STREW_UINT64, NPY_UINT64},
    {DLPACK_COMPLEX, 64, STREW_COMPLEX64, NPY_COMPLEX64},
    {DLPACK_COMPLEX, 128, STREW_COMPLEX128, NPY_COMPLEX128},
};

/* `descr` is borrowed: NumPy keeps its own types for ever, and strew._convert keeps the others. */
static bool read_type(const dlpack_tensor *from, const char *name, operand *result) {
  for (size_t i = 0; i < sizeof numeric_types / sizeof *numeric_types; i++) {
    if (numeric_types[i].code == from->code && numeric_types[i].bits == from->bits &&
        from->lanes == 1) {
      result->tensor.dtype = numeric_types[i].dtype;
      result->descr = PyArray_DescrFromType(numeric_types[i].numpy);
      Py_DECREF(result->descr);
      return true;
    }
  }
  int bits = from->bits * from->lanes;
  bool is_bfloat16 = from->code == DLPACK_BFLOAT && from->bits == 16 && from->lanes == 1;
  result->tensor.dtype = is_bfloat16 ? STREW_BFLOAT16 : opaque_dtype(bits / 8);
  if (bits % 8 || !result->tensor.dtype) {
    PyErr_Format(PyExc_TypeError, "%s has elements of %d bits, not 1, 2, 4, 8 or 16 bytes", name,
                 bits);
    return false;
  }
  PyObject *descr = call_helper("strew._convert", "dlpack_dtype",
                                Py_BuildValue("iii", from->code, from->bits, from->lanes));
  result->descr = (PyArray_Descr *)descr;
  Py_XDECREF(descr);
  return descr != NULL;
}

static bool read_device(const dlpack_tensor *from, const char *name, strew_device *device) {
  if (from->device_type == DLPACK_CPU || from->device_type == DLPACK_CUDA_HOST) return true;
  *device = (strew_device){STREW_CUDA, from->device_id};
  if (from->device_type == DLPACK_CUDA || from->device_type == DLPACK_CUDA_MANAGED) return true;
  PyErr_Format(PyExc_TypeError, "%s is on DLPack device type %d, which is neither CPU nor CUDA",
               name, from->device_type);
  return false;
}

static bool read_layout(const dlpack_tensor *from, const char *name, operand *result) {
  int64_t bytes = strew_dtype_bytes(result->tensor.dtype);
  int64_t dense = 1;
  bool overflows = false, empty = false;
  for (int d = from->rank - 1; d >= 0; d--) {
    int64_t length = from->shape[d];
    int64_t step = from->strides ? from->strides[d] : dense;
    result->shape[d] = length;
    empty |= length == 0;
    overflows |= __builtin_mul_overflow(length > 1 ? step : 0, bytes, &result->strides[d]);
    overflows |= __builtin_mul_overflow(dense, length, &dense);
  }
  if (empty || (!overflows && from->data)) return true;
  PyErr_Format(PyExc_ValueError, overflows ? "the size of %s overflows" : "%s has no memory", name);
  return false;
}

bool describe_capsule(PyObject *capsule, const char *name, operand *result) {
  const dlpack_tensor *from;
  bool writable = false; /* an unversioned capsule cannot say */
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
  char *data = from->data ? (char *)from->data + from->byte_offset : NULL;
  if (!start_operand(result, data, STREW_BOOL, from->rank, name)) return false;
  result->writable = writable;
  return read_type(from, name, result) && read_device(from, name, &result->tensor.device) &&
         read_layout(from, name, result);
}

/* Unlike numpy.from_dlpack, this takes every type that strew does. */
static PyObject *view_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
  operand source;
  if (!describe_capsule(capsule, "the tensor", &source)) return NULL;
  if (source.tensor.device.type != STREW_CPU) {
    return PyErr_Format(PyExc_TypeError, "a tensor on a GPU cannot be read as a NumPy array");
  }
  Py_INCREF(source.descr);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, source.descr, source.tensor.rank,
                                         (npy_intp *)source.shape, (npy_intp *)source.strides,
                                         source.tensor.data, 0, NULL);
  if (array && source.tensor.data &&
      PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(capsule)) < 0) {
    Py_CLEAR(array);
  }
  return array;
}

PyMethodDef dlpack_methods[] = {{"_view_capsule", view_capsule, METH_O, NULL}, {0}};
