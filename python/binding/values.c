#include "values.h"

#include "load.h"

bool numpy_converts(const operand *given, strew_dtype to) {
  strew_dtype from = given->tensor.dtype;
  return strew_is_opaque(to) && (!from || strew_is_opaque(from)) && !given->adapter &&
         !given->torch_tensor;
}

bool load_cast(call *c, slot argument, PyArray_Descr *descr, const strew_tensor *corner,
               operand *result) {
  const char *name = parameter_name(c->form, argument);
  PyObject *lengths = integer_tuple(corner ? corner->rank : 0, corner ? corner->shape : NULL);
  PyObject *arguments = Py_BuildValue("OsON", c->args[argument], name, descr, lengths);
  PyObject *array = hold(&c->held, call_helper("strew._elements", "cast", arguments));
  return array && load_operand(c, array, name, ROLE_VALUES, result);
}

static bool load_convertible(call *c, slot argument, const strew_tensor *corner, operand *result) {
  if (!load_argument(c, argument, ROLE_VALUES, result)) return false;
  strew_dtype dtype = result->tensor.dtype;
  if (has_type_of_data(c, result) || (dtype && strew_converts(dtype, c->data.tensor.dtype))) {
    return true;
  }
  if (numpy_converts(result, c->data.tensor.dtype)) {
    return load_cast(c, argument, c->data.descr, corner, result);
  }
  PyErr_Format(PyExc_TypeError, "%s has type %S, which does not convert to %S",
               parameter_name(c->form, argument), result->descr, c->data.descr);
  return false;
}

static bool needs_conversion(const call *c, const operand *given) {
  return given->tensor.dtype != c->data.tensor.dtype || strew_is_swapped(&given->byte_order);
}

/* Converts an operand before the call, on the CPU, and leaves it on the device where it was. */
static bool convert_now(call *c, slot argument, operand *given) {
  if (!needs_conversion(c, given)) return true;
  const char *name = parameter_name(c->form, argument);
  PyObject *gpu_adapter;
  if (!download(c, name, given, &gpu_adapter)) return false;
  PyObject *array = copy_operand(c, name, given, c->data.tensor.dtype, c->data.descr);
  if (!array || (gpu_adapter && !upload(c, name, gpu_adapter, array, given->shape, given))) {
    return false;
  }
  given->tensor.dtype = c->data.tensor.dtype;
  return true;
}

void crop_values(operand *values, const strew_tensor *corner) {
  for (int d = 0; d < values->tensor.rank; d++) {
    int64_t length = d < corner->rank ? corner->shape[d] : 1;
    if (values->shape[d] > length) values->shape[d] = length;
  }
}

bool load_values(call *c, const strew_tensor *corner, operand *values) {
  if (!load_convertible(c, ARG_VALUES, corner, values)) return false;
  if (is_on_cpu(&c->data)) {
    /* The core converts these, because it knows which of them the call uses. */
    c->options.values_name = parameter_name(c->form, ARG_VALUES);
    c->options.values_order = values->byte_order;
    return true;
  }
  if (corner && needs_conversion(c, values)) crop_values(values, corner);
  return convert_now(c, ARG_VALUES, values);
}

bool load_converted(call *c, slot argument, operand *result) {
  return load_convertible(c, argument, NULL, result) && convert_now(c, argument, result);
}

/* The copy keeps it apart from `out`. */
static bool copy_long_fill(call *c, const operand *fill) {
  Py_ssize_t bytes = PyDataType_ELSIZE(fill->descr);
  void *copy = hold_memory(&c->held, bytes);
  if (copy) c->options.base.fill = memcpy(copy, fill->tensor.data, (size_t)bytes);
  return copy != NULL;
}

bool load_same_type(call *c, slot argument, operand *result) {
  PyObject *given = c->args[argument];
  if (!load_argument(c, argument, ROLE_VALUES, result)) return false;
  if (has_type_of_data(c, result) || PyList_Check(given) || PyTuple_Check(given)) {
    return load_converted(c, argument, result);
  }
  PyErr_Format(PyExc_TypeError, "%s must have the type of %s, %S, not %S",
               parameter_name(c->form, argument), parameter_name(c->form, ARG_DATA), c->data.descr,
               result->descr);
  return false;
}

bool load_fill(call *c) {
  PyObject *given = c->args[ARG_FILL];
  /* The default, spelled out, stands for zero bits in every type. */
  if (!given || (PyLong_CheckExact(given) && PyObject_Not(given))) return true;
  operand fill;
  if (!load_convertible(c, ARG_FILL, NULL, &fill)) return false;
  if (element_count(&fill.tensor) != 1) {
    PyObject *shape = hold(&c->held, integer_tuple(fill.tensor.rank, fill.shape));
    if (shape) PyErr_Format(PyExc_ValueError, "fill must be one value, but has shape %S", shape);
    return false;
  }
  if (c->options.words) return copy_long_fill(c, &fill);
  c->options.base.fill = c->fill;
  PyObject *unused;
  return download(c, "fill", &fill, &unused) &&
         check_status(
             strew_convert("fill", &fill.tensor, &fill.byte_order, c->data.tensor.dtype, c->fill));
}
