#include "torch_tensor.h"

#include "dlpack.h"
#include "ndarray.h"
#include "torch_cuda.h"

/* What is needed of PyTorch. It is looked up when the first tensor arrives, and kept for ever. */
static struct {
  PyTypeObject *_Atomic tensor_type; /* It is set last, so it vouches for the rest. */
  PyTypeObject *parameter_type;
  PyObject *int64, *out_of_memory_error, *to_dlpack, *from_array, *increment_versions;
  PyObject *empty_on_cpu, *empty_on_gpu;
  PyObject *mode_queries[3]; /* Each returns something true while a tracer may be at work. */
  PyObject *forward_ad;
  /* These are the attributes' names. */
  PyObject *requires_grad, *is_neg, *is_conj, *dtype, *storage_offset, *current_level;
  const dlpack_exchange_api *exchange; /* It is NULL for a PyTorch that lacks it. */
} torch;

static const dlpack_exchange_api *exchange_api(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return NULL;
  const dlpack_exchange_api *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
  return api->major == 1 && api->tensor_from_object ? api : NULL;
}

static bool look_up_torch(void) {
  PyObject *found = call_helper("strew._libraries", "torch_entry_points", PyTuple_New(0));
  PyObject *type, *capsule, *cuda_addresses;
  if (!found ||
      !PyArg_ParseTuple(found, "OOOOOOOOOO(OOO)O(UUUUUU)O", &type, &torch.parameter_type, &capsule,
                        &torch.int64, &torch.out_of_memory_error, &torch.to_dlpack,
                        &torch.empty_on_cpu, &torch.empty_on_gpu, &torch.from_array,
                        &torch.increment_versions, &torch.mode_queries[0], &torch.mode_queries[1],
                        &torch.mode_queries[2], &torch.forward_ad, &torch.requires_grad,
                        &torch.is_neg, &torch.is_conj, &torch.dtype, &torch.storage_offset,
                        &torch.current_level, &cuda_addresses) ||
      !read_torch_cuda(cuda_addresses)) {
    Py_XDECREF(found);
    return false;
  }
  torch.exchange = exchange_api(capsule);
  torch.tensor_type = (PyTypeObject *)type;
  return true;
}

static bool look_up_torch_once(void) {
#ifdef Py_GIL_DISABLED
  static PyMutex lock;
  PyMutex_Lock(&lock);
  bool found = torch.tensor_type || look_up_torch();
  PyMutex_Unlock(&lock);
  return found;
#else
  return look_up_torch();
#endif
}

static bool derives_from_torch(PyTypeObject *type) {
  for (; type; type = type->tp_base) {
    if (!strncmp(type->tp_name, "torch._C.", 9) && strstr(type->tp_name, "TensorBase")) return true;
  }
  return false;
}

bool is_torch_tensor(PyObject *object) {
  if (!torch.tensor_type && (!derives_from_torch(Py_TYPE(object)) || !look_up_torch_once())) {
    PyErr_Clear();
    return false;
  }
  return PyObject_TypeCheck(object, torch.tensor_type);
}

bool describe_torch_memory(references *held, PyObject *tensor, const char *name, operand *result) {
  dlpack_tensor exported;
  if (torch.exchange) {
    if (torch.exchange->tensor_from_object(tensor, &exported) != 0 ||
        !describe_dlpack_tensor(&exported, name, result)) {
      return false;
    }
  } else if (!describe_exported(held, hold(held, PyObject_CallOneArg(torch.to_dlpack, tensor)),
                                name, result)) {
    return false;
  }
  result->writable = true;
  return true;
}

/* Takes over `answer`, which is NULL if the question failed. */
static bool is_false(PyObject *answer) {
  Py_XDECREF(answer); /* False outlives this. */
  return answer == Py_False;
}

/* Each question costs a tenth of a small call, so only those that the type can answer with True are
 * asked. A question that fails counts as True. */
static bool has_no_flags(PyObject *tensor, strew_dtype dtype) {
  return is_false(PyObject_CallMethodNoArgs(tensor, torch.is_neg)) &&
         (strew_has_kind(dtype, STREW_KINDS_EXACT) ||
          is_false(PyObject_GetAttr(tensor, torch.requires_grad))) &&
         (strew_has_kind(dtype, STREW_KINDS_REAL) ||
          is_false(PyObject_CallMethodNoArgs(tensor, torch.is_conj)));
}

/* Takes over `answer`. A question that failed gives -1, with its error set. */
static long long as_integer(PyObject *answer) {
  long long integer = answer ? PyLong_AsLongLong(answer) : -1;
  Py_XDECREF(answer);
  return integer;
}

/* A view of a storage with no memory has its offset for an address. Real memory seldom lies that
 * low, so most calls are spared the question. */
static bool has_memory(PyObject *tensor, const strew_tensor *described) {
  uint64_t address = (uintptr_t)described->data;
  if (address >> 40) return true;
  long long offset = as_integer(PyObject_CallMethodNoArgs(tensor, torch.storage_offset));
  return offset >= 0 &&
         (!address || address / strew_dtype_bytes(described->dtype) != (uint64_t)offset);
}

bool is_torch_unobserved(void) {
  for (size_t i = 0; i < Py_ARRAY_LENGTH(torch.mode_queries); i++) {
    if (as_integer(PyObject_CallNoArgs(torch.mode_queries[i])) != 0) return false;
  }
  return as_integer(PyObject_GetAttr(torch.forward_ad, torch.current_level)) < 0 &&
         !PyErr_Occurred();
}

bool describe_simple_torch_tensor(references *held, PyObject *tensor, operand *result) {
  bool is_known = Py_IS_TYPE(tensor, torch.tensor_type) || Py_IS_TYPE(tensor, torch.parameter_type);
  if (is_known && describe_torch_memory(held, tensor, "", result) &&
      has_memory(tensor, &result->tensor) && has_no_flags(tensor, result->tensor.dtype)) {
    return true;
  }
  if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
  return false;
}

static PyObject *new_dense_tensor(PyObject *empty, PyObject *dtype, const strew_tensor *like) {
  int64_t strides[STREW_MAX_RANK], stride = 1;
  for (int d = like->rank - 1; d >= 0; d--) {
    strides[d] = stride;
    if (like->shape[d] > 1) stride *= like->shape[d];
  }
  return PyObject_CallFunction(empty, "NNO", integer_tuple(like->rank, like->shape),
                               integer_tuple(like->rank, strides), dtype);
}

static PyObject *new_cpu_tensor(PyObject *dtype, PyArray_Descr *descr, const strew_tensor *like) {
  if (!is_large(like)) return new_dense_tensor(torch.empty_on_cpu, dtype, like);
  return PyObject_CallFunction(torch.from_array, "NO", new_array(descr, like), dtype);
}

static PyObject *new_gpu_tensor(PyObject *dtype, const strew_tensor *like) {
  PyObject *tensor = new_dense_tensor(torch.empty_on_gpu, dtype, like);
  if (tensor || !PyErr_ExceptionMatches(torch.out_of_memory_error)) return tensor;
  PyErr_Clear();
  return PyErr_Format(PyExc_MemoryError,
                      "out of memory: cannot allocate the result on CUDA device %d",
                      (int)like->device.id);
}

/* PyTorch has the same name for each type of number as strew has. */
static PyObject *torch_dtype_of(PyObject *model, strew_dtype dtype) {
  if (model) return PyObject_GetAttr(model, torch.dtype);
  if (dtype == STREW_INT64) return Py_NewRef(torch.int64);
  PyObject *module = PyImport_ImportModule("torch");
  PyObject *found = module ? get_attribute(module, strew_dtype_name(dtype)) : NULL;
  Py_XDECREF(module);
  return found;
}

PyObject *new_ordinary_torch_tensor(PyObject *model, const strew_tensor *like) {
  PyObject *dtype = torch_dtype_of(model, like->dtype);
  PyObject *tensor = dtype ? new_dense_tensor(torch.empty_on_cpu, dtype, like) : NULL;
  Py_XDECREF(dtype);
  return tensor;
}

PyObject *new_torch_tensor(PyObject *model, PyArray_Descr *descr, const strew_tensor *like) {
  PyObject *dtype = torch_dtype_of(model, like->dtype);
  if (!dtype) return NULL;
  PyObject *tensor = like->device.type == STREW_CPU ? new_cpu_tensor(dtype, descr, like)
                                                    : new_gpu_tensor(dtype, like);
  Py_DECREF(dtype);
  return tensor;
}

bool bump_torch_version(PyObject *tensor) {
  PyObject *tensors = PyTuple_Pack(1, tensor);
  PyObject *none = tensors ? PyObject_CallOneArg(torch.increment_versions, tensors) : NULL;
  Py_XDECREF(tensors);
  Py_XDECREF(none);
  return none != NULL;
}
