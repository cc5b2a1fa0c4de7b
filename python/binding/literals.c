#include "literals.h"

#include "ndarray.h"

/* Each kind of Python number can stand for those before it. A NumPy scalar stands only for its own
 * type, so a list that mixes one with anything else is left to NumPy. */
typedef enum kind { BOOLEAN, INTEGER, REAL, COMPLEX, NUMPY_SCALAR, UNREADABLE } kind;

static const strew_dtype dtypes[] = {[BOOLEAN] = STREW_BOOL,
                                     [INTEGER] = STREW_INT64,
                                     [REAL] = STREW_FLOAT64,
                                     [COMPLEX] = STREW_COMPLEX128};

static bool is_sequence(PyObject *object) {
  return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

/* Without the GIL, another thread could free a list's items while they are being read. Returns NULL
 * with no error if there is no memory, which NumPy will then report. */
static PyObject *steady_sequence(PyObject *sequence) {
#ifdef Py_GIL_DISABLED
  PyObject *copy = PySequence_Tuple(sequence);
  if (!copy) PyErr_Clear();
  return copy;
#else
  return Py_NewRef(sequence);
#endif
}

static kind kind_of(PyObject *object) {
  if (PyLong_CheckExact(object)) return INTEGER;
  if (PyFloat_CheckExact(object)) return REAL;
  if (PyBool_Check(object)) return BOOLEAN;
  return PyComplex_CheckExact(object) ? COMPLEX : UNREADABLE;
}

/* Stores a number of kind `own` as the kind `wanted`, and returns whether that was exact. */
static inline bool store(PyObject *number, kind own, kind wanted, char *to) {
  Py_complex value = {0, 0};
  if (own == COMPLEX) {
    value = PyComplex_AsCComplex(number);
  } else if (own == REAL) {
    value.real = PyFloat_AS_DOUBLE(number);
  } else {
    int overflow = 0;
    int64_t whole = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (wanted == BOOLEAN) *to = (char)whole;
    if (wanted == INTEGER) memcpy(to, &whole, sizeof whole);
    if (wanted == BOOLEAN || wanted == INTEGER) return !overflow;
    if (overflow || whole > INT64_C(1) << 53 || whole < -(INT64_C(1) << 53)) return false;
    value.real = (double)whole;
  }
  memcpy(to, &value.real, sizeof value.real);
  if (wanted == COMPLEX) memcpy(to + sizeof value.real, &value.imag, sizeof value.imag);
  return true;
}

typedef struct reader {
  const operand *array;
  kind wanted;
  PyTypeObject *scalar_type; /* It is set if `wanted` is NUMPY_SCALAR. */
} reader;

/* This and the next function return the wanted kind, or else the first higher one that they meet.
 */
static inline kind store_item(const reader *r, PyObject *item, char *to) {
  if (r->wanted == NUMPY_SCALAR) {
    if (!Py_IS_TYPE(item, r->scalar_type)) return UNREADABLE;
    /* NumPy's header lays out each such scalar as an object followed by its value. Reading that is
     * several times quicker than PyArray_ScalarAsCtype. */
    memcpy(to, item + 1, (size_t)strew_dtype_bytes(r->array->tensor.dtype));
    return NUMPY_SCALAR;
  }
  kind own = kind_of(item);
  if (own > r->wanted) return own;
  return store(item, own, r->wanted, to) ? r->wanted : UNREADABLE;
}

/* Stores a sequence that spans the axes from `axis` on. The depth is at most the rank. */
// NOLINTNEXTLINE(misc-no-recursion)
static kind store_all(const reader *r, PyObject *sequence, int axis, char *to) {
  int64_t length = r->array->shape[axis], stride = r->array->strides[axis];
  PyObject *steady = is_sequence(sequence) ? steady_sequence(sequence) : NULL;
  if (!steady) return UNREADABLE;
  PyObject *const *items = PySequence_Fast_ITEMS(steady);
  bool holds_numbers = axis == r->array->tensor.rank - 1;
  kind met = PySequence_Fast_GET_SIZE(steady) == length ? r->wanted : UNREADABLE;
  for (int64_t i = 0; i < length && met == r->wanted; i++, to += stride) {
    met = holds_numbers ? store_item(r, items[i], to) : store_all(r, items[i], axis + 1, to);
  }
  Py_DECREF(steady);
  return met;
}

/* Returns the type of one of NumPy's own numeric scalars, and 0 for anything else. */
static strew_dtype scalar_dtype(PyObject *object) {
  for (strew_dtype dtype = STREW_BOOL; strew_type_of(dtype); dtype++) {
    if (numpy_descr(dtype) && Py_IS_TYPE(object, numpy_descr(dtype)->typeobj)) return dtype;
  }
  return 0;
}

/* Follows the first items down to a number, which it returns, and notes the lengths on the way.
 * Returns NULL, with no error, if there is none within the limit of the rank. */
static PyObject *first_number(PyObject *sequence, int32_t *rank, int64_t *shape) {
  PyObject *first = Py_NewRef(sequence);
  while (first && is_sequence(first)) {
    PyObject *outer = first;
    first = *rank < STREW_MAX_RANK ? PySequence_GetItem(outer, 0) : NULL;
    if (first) shape[(*rank)++] = PySequence_Fast_GET_SIZE(outer);
    Py_DECREF(outer);
  }
  if (!first) PyErr_Clear();
  return first;
}

static bool describe_sequence(references *held, PyObject *sequence, operand *result) {
  int64_t shape[STREW_MAX_RANK];
  strew_tensor like = {.shape = shape};
  PyObject *first = first_number(sequence, &like.rank, shape);
  if (!first) return false;
  reader r = {result, kind_of(first), Py_TYPE(first)};
  if (r.wanted == UNREADABLE) like.dtype = scalar_dtype(first);
  Py_DECREF(first);
  if (like.dtype) r.wanted = NUMPY_SCALAR;
  /* Most lists have one kind, so starting again at a higher one beats a pass that looks ahead. */
  while (r.wanted != UNREADABLE) {
    if (r.wanted != NUMPY_SCALAR) like.dtype = dtypes[r.wanted];
    PyObject *array = new_array(numpy_descr(like.dtype), &like);
    if (!array) {
      PyErr_Clear(); /* The first rows of a ragged list may suggest an impossible size. */
      return false;
    }
    describe_array(held, array, "", result);
    kind met = store_all(&r, sequence, 0, result->tensor.data);
    if (met == r.wanted) return hold(held, array) != NULL;
    Py_DECREF(array);
    r.wanted = met;
  }
  return false;
}

static void start_number(strew_dtype dtype, operand *result) {
  start_operand(result, result->element, dtype, 0, "");
  result->descr = numpy_descr(dtype);
}

void describe_integer(int64_t value, operand *result) {
  start_number(STREW_INT64, result);
  memcpy(result->element, &value, sizeof value);
}

bool describe_literal(references *held, PyObject *object, operand *result) {
  if (is_sequence(object)) return describe_sequence(held, object, result);
  kind own = kind_of(object);
  if (own == UNREADABLE) return false;
  start_number(dtypes[own], result);
  return store(object, own, own, result->element);
}
