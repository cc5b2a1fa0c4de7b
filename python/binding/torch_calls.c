#include "torch_calls.h"

#include "functions.h"
#include "torch_stack.h"

static bool has_arguments(Py_ssize_t count, Py_ssize_t needed) {
  if (count >= needed) return true;
  PyErr_Format(PyExc_TypeError, "this function needs %zd arguments or more", needed);
  return false;
}

/* _run_in_torch(function, allocate, *args, **kwargs) */
static PyObject *run_in_torch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
  if (!has_arguments(count, 2)) return NULL;
  call_mode mode = {.is_torch_kernel = true, .allocate = args[1] == Py_None ? NULL : args[1]};
  return call_in_mode("_run_in_torch", args[0], mode, args + 2, count - 2, keywords);
}

/* _shape_in_torch(function, *args) */
static PyObject *shape_in_torch(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count) {
  if (!has_arguments(count, 1)) return NULL;
  strew_shape shape = {0};
  call_mode mode = {.is_torch_kernel = true, .result_shape = &shape};
  PyObject *none = call_in_mode("_shape_in_torch", args[0], mode, args + 1, count - 1, NULL);
  Py_XDECREF(none);
  return none ? integer_tuple(shape.rank, shape.lengths) : NULL;
}

/* _advise_huge_pages(address, bytes) */
static PyObject *advise(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  if (!has_arguments(count, 2)) return NULL;
  void *memory = PyLong_AsVoidPtr(args[0]);
  size_t bytes = PyErr_Occurred() ? 0 : PyLong_AsSize_t(args[1]);
  if (PyErr_Occurred()) return NULL;
  advise_huge_pages(memory, bytes);
  Py_RETURN_NONE;
}

PyMethodDef torch_call_methods[] = {
    {"_advise_huge_pages", AS_METHOD(advise), METH_FASTCALL, NULL},
    {"_run_in_torch", AS_METHOD(run_in_torch), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_shape_in_torch", AS_METHOD(shape_in_torch), METH_FASTCALL, NULL},
    {0}};
