/* Lets `explain`, tests and benchmarks force the path that calls take, and see it. */
#include "binding.h"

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

static PyObject *probed(PyObject *Py_UNUSED(module), PyObject *args) {
  strew_probe probe = {0};
  PyObject *action;
  int isa, miniature, dry_run;
  if (!PyArg_ParseTuple(args, "Ozipp", &action, &probe.force_strategy, &isa, &miniature,
                        &dry_run)) {
    return NULL;
  }
  probe.force_isa = (strew_isa)isa;
  probe.miniature = miniature;
  probe.dry_run = dry_run;
  strew_probe *outer = current_mode.probe;
  current_mode.probe = &probe;
  PyObject *result = PyObject_CallNoArgs(action);
  current_mode.probe = outer;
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

PyMethodDef probe_methods[] = {{"_probed", probed, METH_VARARGS, NULL},
                               {"_strategies", strategies, METH_NOARGS, NULL},
                               {"_best_isa", best_isa, METH_NOARGS, NULL},
                               {0}};
