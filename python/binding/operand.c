/* Turns a Python object into a tensor. Plain arrays and numbers never leave C; strew._inputs
 * reduces everything else to a NumPy array or a DLPack capsule. */
#include "arch/float_mode.h"
#include "binding.h"

bool start_operand(operand *result, void *data, strew_dtype dtype, int rank, const char *name) {
  if (rank < 0 || rank > STREW_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "%s has rank %d; the limit is %d", name, rank, STREW_MAX_RANK);
    return false;
  }
  result->tensor =
      (strew_tensor){data, dtype, rank, result->shape, result->strides, {STREW_CPU, 0}};
  result->descr = NULL;
  result->library = NULL;
  result->writable = false;
  return true;
}

void set_index(operand *result, int64_t value) {
  result->number = value;
  start_operand(result, &result->number, STREW_INT64, 0, "");
}

/* 0, 1, 2, 3 and 4 for 1, 2, 4, 8 and 16 bytes: the order of each family of types. */
static int width_step(int64_t bytes) { return __builtin_ctzll((uint64_t)bytes); }

strew_dtype opaque_dtype(int64_t bytes) {
  if (bytes < 1 || bytes > STREW_MAX_ELEMENT_BYTES || (bytes & (bytes - 1))) return 0;
  return (strew_dtype)(STREW_BITS8 + width_step(bytes));
}

/* 0 unless it is one of the types with arithmetic. */
static strew_dtype numeric_dtype(PyArray_Descr *descr) {
  int number = descr->type_num;
  switch (number) {
    case NPY_BOOL:
      return STREW_BOOL;
    case NPY_HALF:
      return STREW_FLOAT16;
    case NPY_FLOAT:
      return STREW_FLOAT32;
    case NPY_DOUBLE:
      return STREW_FLOAT64;
    case NPY_CFLOAT:
      return STREW_COMPLEX64;
    case NPY_CDOUBLE:
      return STREW_COMPLEX128;
    default:
      break;
  }
  if (PyTypeNum_ISINTEGER(number)) {
    strew_dtype narrowest = PyTypeNum_ISSIGNED(number) ? STREW_INT8 : STREW_UINT8;
    return (strew_dtype)(narrowest + width_step(PyDataType_ELSIZE(descr)));
  }
  return strcmp(descr->typeobj->tp_name, "ml_dtypes.bfloat16") == 0 ? STREW_BFLOAT16 : 0;
}

bool is_byte_swapped(PyObject *object) {
  if (!PyArray_Check(object)) return false;
  PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)object);
  if (!PyDataType_HASFIELDS(descr)) return !PyDataType_ISNOTSWAPPED(descr);
  PyObject *native = get_attribute((PyObject *)descr, "isnative");
  Py_XDECREF(native); /* True and False outlive this */
  return native == Py_False;
}

static bool describe_array(PyArrayObject *array, strew_dtype dtype, const char *name,
                           operand *result) {
  int rank = PyArray_NDIM(array);
  if (!start_operand(result, PyArray_DATA(array), dtype, rank, name)) return false;
  for (int d = 0; d < rank; d++) {
    result->shape[d] = PyArray_DIM(array, d);
    result->strides[d] = PyArray_STRIDE(array, d);
  }
  result->descr = PyArray_DESCR(array);
  result->writable = PyArray_ISWRITEABLE(array);
  return true;
}

bool describe_source(PyObject *source, const char *name, operand *result) {
  if (!PyArray_Check(source)) return describe_capsule(source, name, result);
  PyArray_Descr *descr = PyArray_DESCR((PyArrayObject *)source);
  if (PyDataType_REFCHK(descr)) {
    PyErr_Format(PyExc_TypeError, "%s holds Python objects (type %S)", name, descr);
    return false;
  }
  strew_dtype dtype = numeric_dtype(descr);
  if (!dtype) dtype = opaque_dtype(PyDataType_ELSIZE(descr));
  if (dtype) return describe_array((PyArrayObject *)source, dtype, name, result);
  PyErr_Format(PyExc_TypeError, "%s has type %S, whose elements are not 1, 2, 4, 8 or 16 bytes",
               name, descr);
  return false;
}

static bool read_plain_int(PyObject *object, int64_t *value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow;
  *value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow;
}

/* The common conversions of a Python number. False, with no error, leaves it to strew._convert. */
static bool convert_number(PyObject *object, strew_dtype dtype, operand *result) {
  int64_t whole = 0;
  bool is_whole = read_plain_int(object, &whole);
  if (!is_whole && !PyFloat_CheckExact(object)) return false;
  start_operand(result, &result->number, dtype, 0, "");
  if (dtype == STREW_FLOAT32 || dtype == STREW_FLOAT64) {
    strew_float_mode saved = strew_float_mode_enter();
    /* Read again, so that the compiler cannot round before the mode is set. */
    double wide = is_whole ? (double)PyLong_AsLongLong(object) : PyFloat_AsDouble(object);
    float narrow = is_whole ? (float)PyLong_AsLongLong(object) : (float)wide;
    memcpy(&result->number, dtype == STREW_FLOAT32 ? (void *)&narrow : (void *)&wide,
           (size_t)strew_dtype_bytes(dtype));
    strew_float_mode_leave(saved);
    return true;
  }
  if (!is_whole || !strew_is_integer(dtype)) return false;
  int bytes = (int)strew_dtype_bytes(dtype);
  int64_t excess = whole >> (bytes == 8 ? 63 : 8 * bytes - strew_is_signed(dtype));
  result->number = whole;
  if (PY_BIG_ENDIAN) result->tensor.data = (char *)&result->number + 8 - bytes;
  return excess == 0 || (excess == -1 && strew_is_signed(dtype));
}

static bool has_type_of_data(const call *c, const operand *other) {
  strew_dtype dtype = c->data.tensor.dtype;
  return other->tensor.dtype == dtype &&
         (!strew_is_opaque(dtype) || PyArray_EquivTypes(other->descr, c->data.descr));
}

static bool convert_values(call *c, PyObject *object, const char *name, role use, operand *result) {
  PyObject *library = c->data.library ? c->data.library : Py_None;
  PyObject *source =
      hold(c, call_helper("strew._inputs", "as_values",
                          Py_BuildValue("OsiOO", object, name, use, c->data.descr, library)));
  if (!source || !describe_source(source, name, result)) return false;
  /* A type that NumPy lacks comes back as plain bits. */
  if (strew_dtype_bytes(result->tensor.dtype) == strew_dtype_bytes(c->data.tensor.dtype)) {
    result->tensor.dtype = c->data.tensor.dtype;
  }
  return true;
}

static bool load_unusual(call *c, PyObject *object, const char *name, role use, operand *result) {
  if (c->mode.on_host && PyCapsule_CheckExact(object)) {
    if (!describe_capsule(object, name, result)) return false;
    result->writable = true;
    return true;
  }
  PyObject *library = c->data.library ? c->data.library : Py_None;
  /* Under these modes, an index too large for 64 bits acts as the largest that fits. */
  bool saturate = c->options.bounds == STREW_BOUNDS_DROP || c->options.bounds == STREW_BOUNDS_CLIP;
  PyObject *opened =
      hold(c, call_helper("strew._inputs", "open_operand",
                          Py_BuildValue("OsiOi", object, name, use, library, saturate)));
  PyObject *source;
  int always_writable;
  if (!opened || !PyArg_ParseTuple(opened, "OOp", &source, &library, &always_writable) ||
      !describe_source(source, name, result)) {
    return false;
  }
  if (library != Py_None) result->library = library;
  if (always_writable) result->writable = true;
  return true;
}

static bool load_as_it_is(call *c, PyObject *object, const char *name, role use, operand *result) {
  if (PyArray_CheckExact(object) && PyArray_ISNOTSWAPPED((PyArrayObject *)object)) {
    strew_dtype dtype = numeric_dtype(PyArray_DESCR((PyArrayObject *)object));
    if (dtype) return describe_array((PyArrayObject *)object, dtype, name, result);
  }
  return load_unusual(c, object, name, use, result);
}

/* Whether it has a type of its own, and memory that the core might use as it lies. */
static bool may_be_shared(PyObject *object) {
  if (PyArray_Check(object)) return !is_byte_swapped(object);
  if (PyCapsule_CheckExact(object)) return true;
  PyObject *exporter = get_attribute((PyObject *)Py_TYPE(object), "__dlpack__");
  if (!exporter) PyErr_Clear();
  Py_XDECREF(exporter);
  return exporter != NULL;
}

static bool load_values(call *c, PyObject *object, const char *name, role use, operand *result) {
  if (convert_number(object, c->data.tensor.dtype, result)) return true;
  if (use == ROLE_VALUES && may_be_shared(object)) {
    if (!load_as_it_is(c, object, name, use, result)) return false;
    if (has_type_of_data(c, result)) return true;
  }
  return convert_values(c, object, name, use, result);
}

static bool load_index(call *c, PyObject *object, const char *name, role use, operand *result) {
  int64_t value;
  const strew_plan *plan = plan_of(object);
  if (plan) {
    result->tensor = *strew_plan_index(plan);
  } else if (read_plain_int(object, &value)) {
    set_index(result, value);
  } else if (!load_as_it_is(c, object, name, use, result)) {
    return false;
  } else if (strew_is_opaque(result->tensor.dtype)) { /* the core knows only its width */
    PyErr_Format(PyExc_TypeError, "%s must have an integer type, not %S", name, result->descr);
    return false;
  }
  c->work *= element_count(&result->tensor) + 1;
  return true;
}

static bool load_out(call *c, PyObject *object, const char *name, operand *result) {
  if (!load_as_it_is(c, object, name, ROLE_OUT, result)) return false;
  if (!result->writable) {
    PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    return false;
  }
  if (result == &c->data || has_type_of_data(c, result)) return true;
  PyErr_Format(PyExc_ValueError, "%s has type %S, but the result has type %S", name, result->descr,
               c->data.descr);
  return false;
}

bool load_operand(call *c, PyObject *object, const char *name, role use, operand *result) {
  switch (use) {
    case ROLE_DATA:
      return load_as_it_is(c, object, name, use, result);
    case ROLE_OUT:
      return load_out(c, object, name, result);
    case ROLE_INDEX:
    case ROLE_SUBSCRIPT:
      return load_index(c, object, name, use, result);
    default:
      return load_values(c, object, name, use, result);
  }
}

bool load_argument(call *c, slot argument, role use, operand *result) {
  return load_operand(c, c->args[argument], parameter_name(c->form, argument), use, result);
}

double element_count(const strew_tensor *tensor) {
  double count = 1;
  for (int d = 0; d < tensor->rank; d++) count *= (double)tensor->shape[d];
  return count;
}

bool has_flat_stride(const operand *source, int64_t *stride) {
  *stride = strew_dtype_bytes(source->tensor.dtype);
  if (element_count(&source->tensor) == 0) return true;
  int64_t inner = 1;
  for (int d = source->tensor.rank - 1; d >= 0; d--) {
    if (source->shape[d] == 1) continue;
    if (inner == 1) *stride = source->strides[d];
    int64_t expected;
    if (__builtin_mul_overflow(*stride, inner, &expected) || source->strides[d] != expected ||
        __builtin_mul_overflow(inner, source->shape[d], &inner)) {
      return false;
    }
  }
  return true;
}

bool is_contiguous(const operand *source) {
  int64_t stride;
  return has_flat_stride(source, &stride) && stride == strew_dtype_bytes(source->tensor.dtype);
}
