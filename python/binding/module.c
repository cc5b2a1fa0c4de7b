/* The extension module strew._core, and its process-wide settings. */
#define STREW_IMPORTS_NUMPY
#include "docstrings.h"
#include "exp_log.h"
#include "functions.h"
#include "ndarray.h"
#include "plan.h"
#include "probe.h"
#include "torch_calls.h"
#include "torch_gate.h"
#include "torch_threads.h"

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

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  PyObject *none = call_helper("strew._libraries", "expect_to_wait",
                               Py_BuildValue("(s)", "to look for a deferred error"));
  if (!none) return NULL;
  Py_DECREF(none);
  PyThreadState *released = PyEval_SaveThread();
  strew_status status = strew_check();
  PyEval_RestoreThread(released);
  if (!check_status(status)) return NULL;
  Py_RETURN_NONE;
}

static PyMethodDef settings[] = {
    {"set_num_threads", AS_METHOD(set_num_threads), METH_VARARGS | METH_KEYWORDS,
     DOC_set_num_threads},
    {"get_num_threads", get_num_threads, METH_NOARGS, DOC_get_num_threads},
    {"release_memory", release_memory, METH_NOARGS, DOC_release_memory},
    {"check", check, METH_NOARGS, DOC_check},
    {0}};

/* Adds the dictionary from each name of a reduction to its canonical one, and the set of those that
 * only segment_reduce takes. */
static bool add_reduction_names(PyObject *module) {
  PyObject *names = PyDict_New(), *statistics = PySet_New(NULL);
  bool added = names && statistics &&
               PyModule_AddObjectRef(module, "_REDUCTION_NAMES", names) == 0 &&
               PyModule_AddObjectRef(module, "_STATISTICS", statistics) == 0;
  const strew_reduction *reduction;
  for (int r = 0; added && (reduction = strew_reduction_of((strew_reduce)r)) != NULL; r++) {
    PyObject *canonical = PyUnicode_FromString(reduction->names[0]);
    added = canonical && (!reduction->is_statistic || PySet_Add(statistics, canonical) == 0);
    for (int i = 0; added && i < STREW_MAX_REDUCTION_NAMES && reduction->names[i]; i++) {
      added = PyDict_SetItemString(names, reduction->names[i], canonical) == 0;
    }
    Py_XDECREF(canonical);
  }
  Py_XDECREF(names);
  Py_XDECREF(statistics);
  return added;
}

PyMODINIT_FUNC PyInit__core(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "strew._core", .m_size = -1,
                                   .m_methods = settings};
  if (PyArray_ImportNumPyAPI() < 0 || !prepare_arrays()) return NULL;
  PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
  if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
  if (module && (!add_functions(module) || !add_plan_type(module) ||
                 PyModule_AddFunctions(module, exp_log_methods) < 0 ||
                 PyModule_AddFunctions(module, torch_call_methods) < 0 ||
                 PyModule_AddFunctions(module, torch_gate_methods) < 0 ||
                 PyModule_AddFunctions(module, torch_thread_methods) < 0 ||
                 PyModule_AddFunctions(module, probe_methods) < 0 || !add_reduction_names(module) ||
                 PyModule_AddStringConstant(module, "__version__", strew_version()) < 0)) {
    Py_CLEAR(module);
  }
  return module;
}
