#include "plan.h"

#include "docstrings.h"
#include "load.h"
#include "plan_type.h"
#include "steps.h"

static PyObject *build(call *c) {
  bool from_offsets = !c->args[ARG_SIZE];
  int64_t size = STREW_DEFAULT_SIZE;
  if (c->args[ARG_SIZE] == Py_None || plan_of(c->args[ARG_INDEX])) {
    return PyErr_Format(PyExc_TypeError,
                        "a Plan is made from an integer array and an integer size");
  }
  if (!read_size(c->args[ARG_SIZE], &size) || !load_argument(c, ARG_INDEX, ROLE_INDEX, &c->data)) {
    return NULL;
  }
  if (!from_offsets) c->work += (double)size;
  plan_object *self = (plan_object *)hold(&c->held, PyType_GenericAlloc(plan_type, 0));
  if (!self) return NULL;
  self->index_type = Py_NewRef(Py_TYPE(c->args[ARG_INDEX]));
  if (c->data.adapter) {
    self->stream_owner = get_attribute(c->data.adapter, "stream_owner");
    if (!self->stream_owner) return NULL;
  }
  if (!enter_core(c)) return NULL;
  const strew_tensor *index = &c->data.tensor;
  PyObject *done = leave_core(
      c, from_offsets ? strew_plan_from_offsets(c->context, index, &c->options.base, &self->plan)
                      : strew_plan_create(c->context, index, size, &c->options.base, &self->plan));
  return hold(&c->held, done) ? Py_NewRef(self) : NULL;
}

static PyObject *run_build(call *c, const signature *form) {
  begin_call(c, form, (call_mode){0});
  PyObject *plan = run_call(c, build);
  end_call(c);
  return plan;
}

static PyObject *plan_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
  static const signature form = {.names[ARG_INDEX] = "index"};
  static char *names[] = {"index", "size", "bounds", "allow_negative", NULL};
  call c = {0};
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|$OO:Plan", names, &c.args[ARG_INDEX],
                                   &c.args[ARG_SIZE], &c.args[ARG_BOUNDS],
                                   &c.args[ARG_ALLOW_NEGATIVE])) {
    return NULL;
  }
  return run_build(&c, &form);
}

static PyObject *from_offsets(PyObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
  static const signature form = {.names[ARG_INDEX] = "offsets"};
  static char *names[] = {"offsets", NULL};
  call c = {0};
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:from_offsets", names, &c.args[ARG_INDEX])) {
    return NULL;
  }
  return run_build(&c, &form);
}

static void plan_dealloc(PyObject *self) {
  strew_plan *plan = ((plan_object *)self)->plan;
  if (plan) {
    /* Freeing device memory may wait for the device, whose queue may need the GIL. */
    bool waits = strew_plan_index(plan)->device.type != STREW_CPU;
    PyThreadState *released = waits ? PyEval_SaveThread() : NULL;
    strew_plan_destroy(plan);
    if (released) PyEval_RestoreThread(released);
  }
  Py_XDECREF(((plan_object *)self)->stream_owner);
  Py_XDECREF(((plan_object *)self)->index_type);
  PyObject_Free(self);
  Py_DECREF(plan_type);
}

static PyObject *plan_size(PyObject *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLongLong(strew_plan_size(plan_of(self)));
}

static PyObject *plan_repr(PyObject *self) {
  const strew_plan *plan = plan_of(self);
  return PyUnicode_FromFormat("<strew.Plan of %lld indices into %lld groups>",
                              (long long)strew_plan_index(plan)->shape[0],
                              (long long)strew_plan_size(plan));
}

/* A plan never changes, so it serves as its own copy, as in a model that is deep-copied. */
static PyObject *plan_copy(PyObject *self, PyObject *Py_UNUSED(memo)) { return Py_NewRef(self); }

static PyObject *plan_contents(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  const strew_plan *plan = plan_of(self);
  const strew_tensor *index = strew_plan_index(plan);
  bool is_offsets = false;
  PyObject *array = Py_None;
  if (index->device.type == STREW_CPU) {
    const int64_t *list = strew_plan_contents(plan, &is_offsets);
    npy_intp count = is_offsets ? strew_plan_size(plan) + 1 : index->shape[0];
    array = PyArray_SimpleNew(1, &count, NPY_INT64);
    if (!array) return NULL;
    if (count > 0) memcpy(PyArray_DATA((PyArrayObject *)array), list, (size_t)count * sizeof *list);
  } else {
    Py_INCREF(array);
  }
  return Py_BuildValue("NNOi", PyBool_FromLong(is_offsets), array,
                       ((plan_object *)self)->index_type, index->device.id);
}

bool add_plan_type(PyObject *module) {
  static PyMethodDef methods[] = {{"from_offsets", AS_METHOD(from_offsets),
                                   METH_VARARGS | METH_KEYWORDS | METH_STATIC, DOC_from_offsets},
                                  {"_contents", plan_contents, METH_NOARGS, NULL},
                                  {"__copy__", plan_copy, METH_NOARGS, NULL},
                                  {"__deepcopy__", plan_copy, METH_O, NULL},
                                  {0}};
  static PyGetSetDef properties[] = {{"size", plan_size, NULL, "The number of groups.", NULL}, {0}};
  PyType_Slot slots[] = {{Py_tp_new, (void *)plan_new},
                         {Py_tp_dealloc, (void *)plan_dealloc},
                         {Py_tp_repr, (void *)plan_repr},
                         {Py_tp_methods, methods},
                         {Py_tp_getset, properties},
                         {Py_tp_doc, (void *)DOC_Plan},
                         {0}};
  PyType_Spec spec = {"strew.Plan", sizeof(plan_object), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
  plan_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return plan_type && PyModule_AddType(module, plan_type) == 0;
}
