#include "probe.h"

#include "functions.h"

static PyObject *report(const strew_probe *probe) {
  PyObject *loops = PyTuple_New(probe->loop_count);
  for (int i = 0; loops && i < probe->loop_count; i++) {
    PyObject *loop = Py_BuildValue("sL", probe->loops[i].kind, (long long)probe->loops[i].count);
    PyTuple_SET_ITEM(loops, i, loop);
    if (!loop) Py_CLEAR(loops);
  }
  return Py_BuildValue("NsLsL", loops, probe->strategy, (long long)probe->threads, probe->isa,
                       (long long)probe->scratch_bytes);
}

/* _explain(function, *args, **kwargs) */
static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
  if (count < 1) return PyErr_Format(PyExc_TypeError, "_explain() needs a function");
  strew_probe probe = {.dry_run = true};
  PyObject *none = call_in_mode("explain", args[0], (call_mode){.dry_run = &probe}, args + 1,
                                count - 1, keywords);
  Py_XDECREF(none);
  return none ? report(&probe) : NULL;
}

static PyObject *probed(PyObject *Py_UNUSED(module), PyObject *args) {
  strew_probe probe = {0};
  PyObject *action;
  int isa, miniature;
  if (!PyArg_ParseTuple(args, "Ozip", &action, &probe.force_strategy, &isa, &miniature))
    return NULL;
  probe.force_isa = (strew_isa)isa;
  probe.miniature = miniature;
  strew_probe *outer = strew_set_probe(&probe);
  PyObject *result = PyObject_CallNoArgs(action);
  strew_set_probe(outer);
  return result ? Py_BuildValue("NN", result, report(&probe)) : NULL;
}

static PyObject *strategies(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  int count = 0;
  while (strew_cpu_strategy_name(count)) count++;
  PyObject *names = PyTuple_New(count);
  for (int i = 0; names && i < count; i++) {
    PyObject *name = PyUnicode_FromString(strew_cpu_strategy_name(i));
    PyTuple_SET_ITEM(names, i, name);
    if (!name) Py_CLEAR(names);
  }
  return names;
}

static PyObject *best_isa(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyLong_FromLong(strew_best_isa());
}

static PyObject *cache_idle_bytes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyLong_FromSize_t(strew_cache_idle_bytes());
}

PyMethodDef probe_methods[] = {
    {"_explain", AS_METHOD(explain), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_cache_idle_bytes", cache_idle_bytes, METH_NOARGS, NULL},
    {"_probed", probed, METH_VARARGS, NULL},
    {"_strategies", strategies, METH_NOARGS, NULL},
    {"_best_isa", best_isa, METH_NOARGS, NULL},
    {0}};
