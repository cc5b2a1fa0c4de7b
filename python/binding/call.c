/* The steps that every call shares, from its bound arguments to its result. */
#include "arch/float_mode.h"
#include "binding.h"

/* Below this many elements, handing the GIL over costs more than the call. */
static const double SMALL_WORK = 1 << 15;

_Thread_local call_mode current_mode;

PyObject *hold(call *c, PyObject *object) {
  if (object) c->held[c->held_count++] = object;
  return object;
}

PyObject *get_attribute(PyObject *object, const char *name) {
  /* The interpreter caches look-ups by the name's address, so a fresh string would always miss. */
  PyObject *interned = PyUnicode_InternFromString(name);
  PyObject *value = interned ? PyObject_GetAttr(object, interned) : NULL;
  Py_XDECREF(interned);
  return value;
}

PyObject *call_method(PyObject *object, const char *name, PyObject *arguments) {
  PyObject *method = object && arguments ? get_attribute(object, name) : NULL;
  PyObject *result = method ? PyObject_Call(method, arguments, NULL) : NULL;
  Py_XDECREF(method);
  Py_XDECREF(arguments);
  return result;
}

PyObject *call_helper(const char *module, const char *function, PyObject *arguments) {
  if (!arguments) return NULL;
  PyObject *owner = Py_XNewRef(PyDict_GetItemString(PyImport_GetModuleDict(), module));
  if (!owner) owner = PyImport_ImportModule(module);
  strew_float_mode saved = strew_float_mode_enter();
  PyObject *result = call_method(owner, function, arguments);
  strew_float_mode_leave(saved);
  Py_XDECREF(owner);
  return result;
}

bool check_status(strew_status status) {
  if (status == STREW_OK) return true;
  if (PyErr_Occurred()) return false; /* from new_result */
  /* A message that was cut short may end inside a character. */
  const char *text = strew_error_message();
  PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
  PyObject *const types[] = {[STREW_ERROR_INDEX] = PyExc_IndexError,
                             [STREW_ERROR_VALUE] = PyExc_ValueError,
                             [STREW_ERROR_TYPE] = PyExc_TypeError,
                             [STREW_ERROR_MEMORY] = PyExc_MemoryError,
                             [STREW_ERROR_DEVICE] = PyExc_RuntimeError};
  if (!message) return false;
  if (status == STREW_ERROR_AXIS) {
    PyObject *error = call_helper("numpy.exceptions", "AxisError", PyTuple_Pack(1, message));
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
  } else {
    PyErr_SetObject(types[status], message);
  }
  Py_DECREF(message);
  return false;
}

static bool is_dry_run(const call *c) { return c->mode.probe && c->mode.probe->dry_run; }

PyObject *take_detour(call *c, const char *detour, PyObject *detail) {
  current_mode = c->mode;
  current_mode.fresh_out = false;
  return call_helper(
      "strew._detours", detour,
      Py_BuildValue("sNN", c->form->function, arguments_by_name(c->form, c->args), detail));
}

/* An empty list has no type, so as the data it takes that of `out`, or else of the updates. */
static bool settle_empty_list(call *c) {
  PyObject *data = c->args[ARG_DATA];
  if (!(PyList_Check(data) || PyTuple_Check(data)) || element_count(&c->data.tensor) > 0) {
    return true;
  }
  slot donor = c->args[ARG_OUT] || c->args[ARG_SOURCE_INDEX] ? ARG_OUT : ARG_VALUES;
  if (!c->args[donor]) return true;
  operand typed;
  if (!load_argument(c, donor, ROLE_DATA, &typed)) return false;
  c->data.tensor.dtype = typed.tensor.dtype;
  c->data.descr = typed.descr;
  return true;
}

static bool load_data_and_out(call *c) {
  PyObject *out = c->args[ARG_OUT];
  bool in_place = out == c->args[ARG_DATA];
  if (!load_argument(c, in_place ? ARG_OUT : ARG_DATA, in_place ? ROLE_OUT : ROLE_DATA, &c->data)) {
    return false;
  }
  if (!settle_empty_list(c)) return false;
  hold(c, Py_NewRef(c->data.descr));
  c->work = element_count(&c->data.tensor) + 1;
  if (in_place) {
    c->out.library = c->data.library;
    c->given_out = &c->data.tensor;
  } else if (out) {
    if (!load_argument(c, ARG_OUT, ROLE_OUT, &c->out)) return false;
    c->fills_out = c->mode.fresh_out && is_contiguous(&c->out);
    if (!c->fills_out) c->given_out = &c->out.tensor;
  }
  return true;
}

static bool load_fill(call *c) {
  PyObject *fill = c->args[ARG_FILL];
  /* The default, spelled out, stands for zero bits in every type. */
  if (!fill || (PyLong_CheckExact(fill) && PyObject_Not(fill))) return true;
  if (!load_argument(c, ARG_FILL, ROLE_FILL, &c->fill)) return false;
  c->options.fill = c->fill.tensor.data;
  return true;
}

static PyObject *run_steps(call *c, PyObject *(*body)(call *c)) {
  if (c->args[ARG_OUT] == Py_None) c->args[ARG_OUT] = NULL;
  if (c->args[ARG_OUT] && is_byte_swapped(c->args[ARG_OUT])) {
    return take_detour(c, "write_byte_swapped", PyBool_FromLong(is_dry_run(c)));
  }
  if (!read_options(c->args, &c->options)) return NULL;
  c->options.new_result = new_result;
  c->options.new_result_user = c;
  c->options.stream = c->mode.stream;
  /* A plan has no data, and its body loads the index in that place. */
  if (c->args[ARG_DATA] && (!load_data_and_out(c) || !load_fill(c))) return NULL;
  return body(c);
}

PyObject *run_call(call *c, PyObject *(*body)(call *c)) {
  /* Whatever Python code runs while the arguments load must not inherit the mode. */
  call_mode *mode = &current_mode;
  c->mode = *mode;
  *mode = (call_mode){0};
  c->context = NULL;
  c->given_out = c->result_like = NULL;
  c->fills_out = false;
  c->work = 1;
  c->released = NULL;
  c->result_count = c->held_count = 0;
  c->data.library = c->out.library = NULL;

  PyObject *result = run_steps(c, body);

  if (c->context) strew_context_destroy(c->context);
  while (c->held_count > 0) Py_DECREF(c->held[--c->held_count]);
  *mode = c->mode;
  return result;
}

void release_gil_if_large(call *c, double elements) {
  if (!c->released && (elements > SMALL_WORK || c->data.tensor.device.type != STREW_CPU)) {
    c->released = PyEval_SaveThread();
  }
}

bool enter_core(call *c) {
  if (c->data.library && c->data.tensor.device.type != STREW_CPU) {
    PyObject *stream = hold(c, get_attribute(c->data.library, "stream"));
    c->options.stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
    if (PyErr_Occurred()) return false;
  }
  if (c->mode.on_host && !create_host_context(&c->context)) return false;
  if (c->mode.probe) strew_set_probe(c->mode.probe);
  release_gil_if_large(c, c->work + (c->given_out ? element_count(c->given_out) : 0));
  return true;
}

static PyObject *finish_result(call *c, PyObject *result) {
  if (!c->data.library) return Py_NewRef(result);
  return call_method(c->data.library, "finish", PyTuple_Pack(1, result));
}

PyObject *leave_core(call *c, strew_status status) {
  if (c->released) PyEval_RestoreThread(c->released);
  c->released = NULL;
  if (c->mode.probe) strew_set_probe(NULL);
  if (!check_status(status) || PyErr_Occurred()) return NULL;
  if (is_dry_run(c)) Py_RETURN_NONE;
  if (c->out.library && !hold(c, call_method(c->out.library, "mark_written", PyTuple_New(0)))) {
    return NULL;
  }
  if (c->data.library && c->data.tensor.device.type != STREW_CPU &&
      !hold(c, call_method(c->data.library, "wait", PyTuple_New(0)))) {
    return NULL;
  }
  PyObject *out = c->args[ARG_OUT];
  int next = 0;
  if (!out && c->result_count == 0) Py_RETURN_NONE;
  PyObject *values = out ? Py_NewRef(out) : finish_result(c, c->results[next++]);
  if (!values || next == c->result_count) return values;
  return Py_BuildValue("NN", values, finish_result(c, c->results[next]));
}
