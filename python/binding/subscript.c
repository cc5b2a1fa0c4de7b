#include "subscript.h"

#include "literals.h"
#include "load.h"

static bool malformed(const char *message) {
  PyErr_SetString(PyExc_IndexError, message);
  return false;
}

static bool is_basic(PyObject *item) {
  return item == Py_None || item == Py_Ellipsis || PySlice_Check(item);
}

static bool is_huge_integer(PyObject *item) {
  int overflow = 0;
  if (PyLong_Check(item)) PyLong_AsLongLongAndOverflow(item, &overflow);
  return overflow != 0;
}

static int axes_spanned(const operand *index) {
  return index->tensor.dtype == STREW_BOOL ? index->tensor.rank : 1;
}

/* Gives an integer beyond 64 bits a stand-in that the bounds rule treats alike. */
static bool shrink_integer(const call *c, PyObject *item, int axis, operand *index) {
  int64_t length = c->data.shape[axis];
  strew_bounds bounds = c->options.base.bounds;
  if (bounds == STREW_BOUNDS_RAISE || bounds == STREW_BOUNDS_DEFER) {
    PyErr_Format(PyExc_IndexError, "index %S is out of range for axis %d of length %lld", item,
                 axis, (long long)length);
    return false;
  }
  if (bounds != STREW_BOUNDS_WRAP || length == 0) {
    describe_integer(PyNumber_AsSsize_t(item, NULL), index);
    return true;
  }
  PyObject *modulus = PyLong_FromLongLong(length);
  PyObject *rest = modulus ? PyNumber_Remainder(item, modulus) : NULL;
  if (rest) describe_integer(PyLong_AsLongLong(rest), index);
  Py_XDECREF(modulus);
  Py_XDECREF(rest);
  return rest != NULL;
}

/* Loads the index tensors, and finds how many axes `...` stands for. */
static bool load_indices(call *c, PyObject *const *items, Py_ssize_t count, subscript *result,
                         int *unnamed_axes) {
  Py_ssize_t named = 0, added = 0, ellipses = 0;
  int loaded = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = items[i];
    if (is_basic(item)) {
      added += item == Py_None;
      ellipses += item == Py_Ellipsis;
      named += PySlice_Check(item);
      continue;
    }
    if (loaded == STREW_MAX_RANK) return malformed("too many indices: the limit is 32");
    operand *index = &result->indices[loaded++];
    if (is_huge_integer(item)) {
      describe_integer(0, index); /* This stands in until its axis is known. */
    } else if (!load_operand(c, item, "an index", ROLE_SUBSCRIPT, index)) {
      return false;
    }
    named += axes_spanned(index);
  }
  int rank = c->data.tensor.rank;
  if (ellipses > 1) return malformed("a subscript can have only one ellipsis ('...')");
  if (named > rank) {
    PyErr_Format(PyExc_IndexError, "too many indices: the data has rank %d, but %zd are indexed",
                 rank, named);
    return false;
  }
  if (rank + added > STREW_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "the subscript gives the data rank %zd; the limit is %d",
                 rank + added, STREW_MAX_RANK);
    return false;
  }
  *unnamed_axes = rank - (int)named;
  return true;
}

static void add_axis(strew_window *window, int axis, int64_t start, int64_t length, int64_t step) {
  window->axes[window->rank] = axis;
  window->shape[window->rank] = length;
  /* A step that is never taken may be of any size, and an empty slice may start outside. */
  window->steps[window->rank++] = length > 1 ? step : 1;
  if (axis >= 0) window->starts[axis] = length > 0 ? start : 0;
}

static void add_whole_axes(const call *c, strew_window *window, int *axis, int count) {
  for (; count > 0; count--, ++*axis) add_axis(window, *axis, 0, c->data.shape[*axis], 1);
}

static bool add_slice(const call *c, PyObject *slice, int axis, subscript *result) {
  Py_ssize_t start, stop, step, full = c->data.shape[axis];
  if (PySlice_Unpack(slice, &start, &stop, &step) < 0) return false;
  Py_ssize_t length = PySlice_AdjustIndices(full, &start, &stop, step);
  add_axis(&result->window, axis, start, length, step);
  result->whole &= length == full && step == 1;
  return true;
}

bool load_subscript(call *c, subscript *result) {
  PyObject *given = c->args[ARG_INDEX];
  PyObject *const *items = PyTuple_Check(given) ? PySequence_Fast_ITEMS(given) : &given;
  Py_ssize_t count = PyTuple_Check(given) ? PyTuple_GET_SIZE(given) : 1;
  int unnamed_axes;
  result->indices = count <= (Py_ssize_t)Py_ARRAY_LENGTH(result->few)
                        ? result->few
                        : hold_memory(&c->held, STREW_MAX_RANK * sizeof(operand));
  if (!result->indices || !load_indices(c, items, count, result, &unnamed_axes)) return false;

  strew_window *window = &result->window;
  operand *index = result->indices;
  bool after_separator = false;
  int axis = 0;
  window->rank = 0;
  result->whole = true;
  result->count = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = items[i];
    int first_new = window->rank;
    if (item == Py_None) {
      add_axis(window, -1, 0, 1, 1);
      result->whole = false;
    } else if (item == Py_Ellipsis) {
      add_whole_axes(c, window, &axis, unnamed_axes);
      /* It separates indices even when it stands for no axis, which the core cannot see. */
      after_separator = index != result->indices;
    } else if (PySlice_Check(item)) {
      if (!add_slice(c, item, axis++, result)) return false;
    } else {
      if (is_huge_integer(item) && !shrink_integer(c, item, axis, index)) return false;
      add_whole_axes(c, window, &axis, axes_spanned(index));
      c->options.base.index_axes_first |= after_separator;
      result->entries[result->count++] = &(index++)->tensor;
      continue;
    }
    for (int d = first_new; d < window->rank; d++) result->entries[result->count++] = NULL;
  }
  add_whole_axes(c, window, &axis, c->data.tensor.rank - axis);
  return true;
}
