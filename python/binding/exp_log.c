#include "exp_log.h"

#include "core/arithmetic.h"

static void apply(bool is_log, PyArrayObject *array) {
  int64_t count = PyArray_SIZE(array);
  if (PyArray_TYPE(array) == NPY_FLOAT32) {
    float *x = PyArray_DATA(array);
    for (int64_t i = 0; i < count; i++)
      x[i] = is_log ? strew_log_float32(x[i]) : strew_exp_float32(x[i]);
  } else {
    double *x = PyArray_DATA(array);
    for (int64_t i = 0; i < count; i++)
      x[i] = is_log ? strew_log_float64(x[i]) : strew_exp_float64(x[i]);
  }
}

static PyObject *map(bool is_log, PyObject *given) {
  int type = PyArray_Check(given) ? PyArray_TYPE((PyArrayObject *)given) : NPY_NOTYPE;
  if (type != NPY_FLOAT32 && type != NPY_FLOAT64) {
    return PyErr_Format(PyExc_TypeError, "x must be an array of float32 or float64");
  }
  PyObject *result = PyArray_FROM_OTF(given, type, NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY);
  if (!result) return NULL;
  PyThreadState *released = PyEval_SaveThread();
  strew_float_mode mode = strew_float_mode_enter();
  apply(is_log, (PyArrayObject *)result);
  strew_float_mode_leave(mode);
  PyEval_RestoreThread(released);
  return result;
}

static PyObject *map_exp(PyObject *Py_UNUSED(module), PyObject *x) { return map(false, x); }
static PyObject *map_log(PyObject *Py_UNUSED(module), PyObject *x) { return map(true, x); }

PyMethodDef exp_log_methods[] = {
    {"_exp", map_exp, METH_O, NULL}, {"_log", map_log, METH_O, NULL}, {0}};
