/* Allocates new results, in the library of the call's data. */
#include "binding.h"
#include "core/cache.h"

/* From this size up, malloc tends to map fresh pages each time. */
static const double LARGE_BYTES = 256 * 1024;

/* A NumPy memory handler over strew's cache, so that a large result owns its memory as any other
 * array does. Each block starts with its size, which NumPy does not pass to `realloc`. */
enum { HEADER_BYTES = 64 };

static void *cache_malloc(void *Py_UNUSED(user), size_t bytes) {
  char *block = strew_cache_allocate(bytes + HEADER_BYTES);
  if (!block) return NULL;
  memcpy(block, &bytes, sizeof bytes);
  return block + HEADER_BYTES;
}

static void *cache_calloc(void *user, size_t count, size_t width) {
  void *memory = cache_malloc(user, count * width);
  return memory ? memset(memory, 0, count * width) : NULL;
}

static void cache_free(void *Py_UNUSED(user), void *memory, size_t Py_UNUSED(bytes)) {
  if (memory) strew_cache_release((char *)memory - HEADER_BYTES);
}

static void *cache_realloc(void *user, void *old, size_t bytes) {
  void *memory = cache_malloc(user, bytes);
  if (!memory || !old) return memory;
  size_t old_bytes;
  memcpy(&old_bytes, (char *)old - HEADER_BYTES, sizeof old_bytes);
  memcpy(memory, old, old_bytes < bytes ? old_bytes : bytes);
  cache_free(user, old, old_bytes);
  return memory;
}

static PyObject *cache_handler;

bool prepare_results(void) {
  static PyDataMem_Handler handler = {
      "strew", 1, {NULL, cache_malloc, cache_calloc, cache_realloc, cache_free}};
  cache_handler = PyCapsule_New(&handler, "mem_handler", NULL);
  return cache_handler != NULL;
}

static PyObject *new_array(PyArray_Descr *descr, int rank, const npy_intp *shape, bool large) {
  PyObject *previous = large ? PyDataMem_SetHandler(cache_handler) : NULL;
  if (large && !previous) return NULL;
  Py_INCREF(descr);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, rank, shape, NULL, NULL, 0, NULL);
  if (large) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyDataMem_SetHandler(previous));
    Py_DECREF(previous);
    PyErr_Restore(type, value, traceback);
  }
  return array;
}

PyObject *shape_tuple(const strew_tensor *tensor) {
  return PyArray_IntTupleFromIntp(tensor->rank, (const npy_intp *)tensor->shape);
}

/* The memory of `given`, if the core may treat it as that of `result`. */
static void *memory_for(const operand *given, const strew_tensor *result) {
  const strew_tensor *tensor = &given->tensor;
  bool fits = strew_dtype_bytes(tensor->dtype) == strew_dtype_bytes(result->dtype) &&
              tensor->rank == result->rank && tensor->device.type == result->device.type &&
              tensor->device.id == result->device.id && is_contiguous(given);
  for (int d = 0; fits && d < result->rank; d++) fits = tensor->shape[d] == result->shape[d];
  if (fits) return tensor->data;
  PyErr_SetString(PyExc_ValueError, "out lacks the result's shape, type, layout or device");
  return NULL;
}

static void *allocate_result(call *c, const strew_tensor *result) {
  if (c->fills_out) {
    c->fills_out = false; /* positions may follow */
    return memory_for(&c->out, result);
  }
  bool is_positions = c->result_count > 0 || c->args[ARG_OUT];
  PyArray_Descr *descr = c->data.descr;
  if (is_positions) descr = (PyArray_Descr *)hold(c, (PyObject *)PyArray_DescrFromType(NPY_INT64));
  bool large = element_count(result) * (double)strew_dtype_bytes(result->dtype) >= LARGE_BYTES;
  if (!c->data.library) {
    if (result->device.type != STREW_CPU) {
      PyErr_SetString(PyExc_TypeError, "a call on bare GPU capsules needs `out`");
      return NULL;
    }
    PyObject *array =
        hold(c, new_array(descr, result->rank, (const npy_intp *)result->shape, large));
    if (!array) return NULL;
    c->results[c->result_count++] = array;
    return PyArray_DATA((PyArrayObject *)array);
  }
  PyObject *made = hold(c, call_method(c->data.library, "new",
                                       Py_BuildValue("NOi", shape_tuple(result), descr, large)));
  PyObject *tensor, *source;
  operand memory;
  if (!made || !PyArg_ParseTuple(made, "OO", &tensor, &source) ||
      !describe_source(source, "the result", &memory)) {
    return NULL;
  }
  c->results[c->result_count++] = tensor;
  return memory_for(&memory, result);
}

void *new_result(void *user, const strew_tensor *result) {
  call *c = user;
  if (c->released) PyEval_RestoreThread(c->released);
  c->released = NULL;
  void *memory = NULL;
  if (!PyErr_Occurred()) memory = allocate_result(c, c->result_like ? c->result_like : result);
  release_gil_if_large(c, c->work + element_count(result));
  return memory;
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
  PyArray_Dims shape = {0};
  PyArray_Descr *descr;
  int large;
  PyObject *array = NULL;
  if (PyArg_ParseTuple(args, "O&O!p", PyArray_IntpConverter, &shape, &PyArrayDescr_Type, &descr,
                       &large)) {
    array = new_array(descr, shape.len, shape.ptr, large);
  }
  PyDimMem_FREE(shape.ptr);
  return array;
}

static PyObject *cache_idle_bytes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyLong_FromSize_t(strew_cache_idle_bytes());
}

PyMethodDef result_methods[] = {{"_empty", empty, METH_VARARGS, NULL},
                                {"_cache_idle_bytes", cache_idle_bytes, METH_NOARGS, NULL},
                                {0}};
