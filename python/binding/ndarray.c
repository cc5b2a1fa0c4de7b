#include "ndarray.h"

/* ---- Types ---- */

enum { MAX_DTYPES = 64 };

/* These map NumPy's own numeric types to strew's and back. Searching would slow every call. */
static strew_dtype dtypes[NPY_NTYPES_LEGACY];
static PyArray_Descr *descrs[MAX_DTYPES];

static unsigned kind_of(const PyArray_Descr *descr) {
  return descr->kind == 'b'   ? STREW_KIND_BOOL
         : descr->kind == 'i' ? STREW_KIND_SIGNED
         : descr->kind == 'u' ? STREW_KIND_UNSIGNED
         : descr->kind == 'f' ? STREW_KIND_FLOAT
         : descr->kind == 'c' ? STREW_KIND_COMPLEX
                              : 0;
}

static bool map_types(void) {
  for (int number = 0; number < NPY_NTYPES_LEGACY; number++) {
    PyArray_Descr *descr = PyArray_DescrFromType(number);
    if (!descr) return false;
    strew_dtype dtype = strew_find_dtype(kind_of(descr), PyDataType_ELSIZE(descr));
    assert((size_t)dtype < MAX_DTYPES);
    dtypes[number] = dtype;
    /* Where two C types have one width, NumPy prefers the first, such as long to long long. */
    if (dtype && !descrs[dtype]) descrs[dtype] = (PyArray_Descr *)Py_NewRef(descr);
    Py_DECREF(descr);
  }
  return true;
}

/* Returns 0 unless it is one of the types with arithmetic. */
static strew_dtype numeric_dtype(const PyArray_Descr *descr) {
  if ((size_t)descr->type_num < NPY_NTYPES_LEGACY) return dtypes[descr->type_num];
  return strcmp(descr->typeobj->tp_name, "ml_dtypes.bfloat16") == 0 ? STREW_BFLOAT16 : 0;
}

PyArray_Descr *numpy_descr(strew_dtype dtype) {
  return (size_t)dtype < MAX_DTYPES ? descrs[dtype] : NULL;
}

/* Marks the reversed fields of a part of an element. The depth is that of the nested records. */
// NOLINTNEXTLINE(misc-no-recursion)
static void find_reversed_fields(PyArray_Descr *descr, int64_t offset, strew_byte_order *order) {
  int64_t bytes = PyDataType_ELSIZE(descr);
  if (descr->type_num == NPY_VOID && PyDataType_HASFIELDS(descr)) {
    PyObject *field;
    for (Py_ssize_t next = 0; PyDict_Next(PyDataType_FIELDS(descr), &next, NULL, &field);) {
      find_reversed_fields((PyArray_Descr *)PyTuple_GET_ITEM(field, 0),
                           offset + PyLong_AsLongLong(PyTuple_GET_ITEM(field, 1)), order);
    }
  } else if (PyDataType_HASSUBARRAY(descr)) {
    PyArray_Descr *base = PyDataType_SUBARRAY(descr)->base;
    for (int64_t at = 0; at < bytes; at += PyDataType_ELSIZE(base)) {
      find_reversed_fields(base, offset + at, order);
    }
  } else if (!PyArray_ISNBO(descr->byteorder)) {
    int64_t width = descr->kind == 'U' ? 4 : descr->kind == 'c' ? bytes / 2 : bytes;
    for (int64_t at = 0; width > 1 && at < bytes; at += width) {
      order->reversed[offset + at] = (uint8_t)width;
    }
  }
}

/* Returns the widest opaque type whose size divides this one, or 0 for a size of 0. */
static strew_dtype widest_word(int64_t bytes) {
  return strew_find_dtype(STREW_KIND_OPAQUE, Py_MIN(bytes & -bytes, STREW_MAX_ELEMENT_BYTES));
}

static bool describe_type(references *held, PyArray_Descr *descr, operand *result) {
  strew_dtype dtype = numeric_dtype(descr);
  if (!dtype && !PyDataType_REFCHK(descr)) dtype = widest_word(PyDataType_ELSIZE(descr));
  result->tensor.dtype = dtype;
  result->descr = descr;
  if (!dtype || (descr->type_num != NPY_VOID && PyArray_ISNBO(descr->byteorder))) return true;
  if (word_count(result) > 1) return true;
  find_reversed_fields(descr, 0, &result->byte_order);
  if (strew_is_swapped(&result->byte_order)) {
    result->descr =
        (PyArray_Descr *)hold(held, (PyObject *)PyArray_DescrNewByteorder(descr, NPY_NATIVE));
  }
  return result->descr != NULL;
}

bool describe_array(references *held, PyObject *object, const char *name, operand *result) {
  PyArrayObject *array = (PyArrayObject *)object;
  int rank = PyArray_NDIM(array);
  if (!start_operand(result, PyArray_DATA(array), 0, rank, name)) return false;
  for (int d = 0; d < rank; d++) {
    result->shape[d] = PyArray_DIM(array, d);
    result->strides[d] = PyArray_STRIDE(array, d);
  }
  result->writable = PyArray_ISWRITEABLE(array);
  return describe_type(held, PyArray_DESCR(array), result);
}

/* ---- New arrays ---- */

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

bool prepare_arrays(void) {
  static PyDataMem_Handler handler = {
      "strew", 1, {NULL, cache_malloc, cache_calloc, cache_realloc, cache_free}};
  cache_handler = PyCapsule_New(&handler, "mem_handler", NULL);
  return cache_handler && map_types();
}

bool is_large(const strew_tensor *like) {
  return element_count(like) * (double)strew_dtype_bytes(like->dtype) >= LARGE_BYTES;
}

PyObject *new_array(PyArray_Descr *descr, const strew_tensor *like) {
  bool large = is_large(like);
  PyObject *previous = large ? PyDataMem_SetHandler(cache_handler) : NULL;
  if (large && !previous) return NULL;
  Py_INCREF(descr);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, like->rank,
                                         (const npy_intp *)like->shape, NULL, NULL, 0, NULL);
  if (large) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyDataMem_SetHandler(previous));
    Py_DECREF(previous);
    PyErr_Restore(type, value, traceback);
  }
  return array;
}
