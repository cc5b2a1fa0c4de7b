/* The extension module strew._core, and its process-wide settings. */
#define STREW_IMPORTS_NUMPY
#include "binding.h"
#include "docstrings.h"

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
  static char *names[] = {"n", NULL};
  PyObject *given;
  int64_t threads;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:set_num_threads", names, &given) ||
      !read_integer(given, "the thread count", &threads)) {
    return NULL;
  }
  PyThreadState *released = PyEval_SaveThread();
  strew_status status = strew_set_num_threads(NULL, threads);
  PyEval_RestoreThread(released);
  if (!check_status(status)) return NULL;
  Py_RETURN_NONE;
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyLong_FromLongLong(strew_get_num_threads(NULL));
}

static PyObject *release_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  PyThreadState *released = PyEval_SaveThread();
  strew_release_memory();
  PyEval_RestoreThread(released);
  Py_RETURN_NONE;
}

static PyMethodDef settings[] = {
    {"set_num_threads", AS_METHOD(set_num_threads), METH_VARARGS | METH_KEYWORDS,
     DOC_set_num_threads},
    {"get_num_threads", get_num_threads, METH_NOARGS, DOC_get_num_threads},
    {"release_memory", release_memory, METH_NOARGS, DOC_release_memory},
    {0}};

PyMODINIT_FUNC PyInit__core(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "strew._core", .m_size = -1,
                                   .m_methods = settings};
  if (PyArray_ImportNumPyAPI() < 0 || !prepare_results()) return NULL;
  PyObject *module = PyModule_Create(&definition);
  if (module && (!add_functions(module) || !add_plan_type(module) ||
                 PyModule_AddFunctions(module, dlpack_methods) < 0 ||
                 PyModule_AddFunctions(module, host_methods) < 0 ||
                 PyModule_AddFunctions(module, probe_methods) < 0 ||
                 PyModule_AddFunctions(module, result_methods) < 0 ||
                 PyModule_AddStringConstant(module, "__version__", strew_version()) < 0)) {
    Py_CLEAR(module);
  }
  return module;
}
