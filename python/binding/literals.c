#include "literals.h"

#include <numpy/arrayscalars.h>

#include "ndarray.h"

/* Each kind can stand for those before it. */
typedef enum kind { BOOLEAN, INTEGER, REAL, COMPLEX, UNREADABLE } kind;

static const strew_dtype dtypes[] = {[BOOLEAN] = STREW_BOOL,
                                     [INTEGER] = STREW_INT64,
                                     [REAL] = STREW_FLOAT64,
                                     [COMPLEX] = STREW_COMPLEX128};

static bool is_sequence(PyObject *object) {
  return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

/* NumPy's int64 and float64 are here because iterating over an array gives them. */
static kind kind_of(PyObject *object) {
  if (PyLong_CheckExact(object) || Py_IS_TYPE(object, &PyInt64ArrType_Type)) return INTEGER;
  if (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) return REAL;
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
    int64_t whole = PyLong_Check(number) ? PyLong_AsLongLongAndOverflow(number, &overflow)
                                         : PyArrayScalar_VAL(number, Int64);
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

/* Stores the numbers of a sequence that spans the axes from `axis` on. Returns `wanted`, or the
 * first higher kind that it meets. The depth is at most the rank. */
// NOLINTNEXTLINE(misc-no-recursion)
static kind store_all(PyObject *sequence, const operand *array, int axis, kind wanted, char *to) {
  int64_t length = array->shape[axis], stride = array->strides[axis];
  if (!is_sequence(sequence) || PySequence_Fast_GET_SIZE(sequence) != length) return UNREADABLE;
  PyObject *const *items = PySequence_Fast_ITEMS(sequence);
  bool holds_numbers = axis == array->tensor.rank - 1;
  for (int64_t i = 0; i < length; i++, to += stride) {
    kind met = holds_numbers ? kind_of(items[i]) : store_all(items[i], array, axis + 1, wanted, to);
    if (met > wanted) return met;
    if (holds_numbers && !store(items[i], met, wanted, to)) return UNREADABLE;
  }
  return wanted;
}

static bool describe_sequence(references *held, PyObject *sequence, operand *result) {
  int64_t shape[STREW_MAX_RANK];
  strew_tensor like = {.shape = shape};
  PyObject *first = sequence;
  for (; is_sequence(first); first = PySequence_Fast_GET_ITEM(first, 0)) {
    if (like.rank == STREW_MAX_RANK || PySequence_Fast_GET_SIZE(first) == 0) return false;
    shape[like.rank++] = PySequence_Fast_GET_SIZE(first);
  }
  /* Most lists have one kind, so starting again at a higher one beats a pass that looks ahead. */
  for (kind wanted = kind_of(first); wanted != UNREADABLE;) {
    like.dtype = dtypes[wanted];
    PyObject *array = new_array(numpy_descr(like.dtype), &like);
    if (!array) {
      PyErr_Clear(); /* The first rows of a ragged list may suggest an impossible size. */
      return false;
    }
    describe_array(held, array, "", result);
    kind met = store_all(sequence, result, 0, wanted, result->tensor.data);
    if (met == wanted) return hold(held, array) != NULL;
    Py_DECREF(array);
    wanted = met;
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
