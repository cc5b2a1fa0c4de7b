#include "torch_calls.h"

#include "functions.h"

static bool read_mode(PyObject *const *args, Py_ssize_t count, Py_ssize_t needed, call_mode *mode) {
  if (count < needed) {
    PyErr_Format(PyExc_TypeError, "this function needs %zd arguments or more", needed);
    return false;
  }
  *mode = (call_mode){.is_torch_kernel = true, .stream = PyLong_AsVoidPtr(args[1])};
  return !PyErr_Occurred();
}

/* _run_in_torch(function, stream, allocate, *args, **kwargs) */
static PyObject *run_in_torch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
  call_mode mode;
  if (!read_mode(args, count, 3, &mode)) return NULL;
  if (args[2] != Py_None) mode.allocate = args[2];
  return call_in_mode("_run_in_torch", args[0], mode, args + 3, count - 3, keywords);
}

/* _shape_in_torch(function, stream, *args) */
static PyObject *shape_in_torch(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count) {
  call_mode mode;
  strew_shape shape = {0};
  if (!read_mode(args, count, 2, &mode)) return NULL;
  mode.result_shape = &shape;
  PyObject *none = call_in_mode("_shape_in_torch", args[0], mode, args + 2, count - 2, NULL);
  Py_XDECREF(none);
  return none ? integer_tuple(shape.rank, shape.lengths) : NULL;
}

PyMethodDef torch_call_methods[] = {
    {"_run_in_torch", AS_METHOD(run_in_torch), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_shape_in_torch", AS_METHOD(shape_in_torch), METH_FASTCALL, NULL},
    {0}};
