#include "objects.h"

PyObject *hold(references *held, PyObject *object) {
  assert(held->count < MAX_REFERENCES);
  if (object) held->objects[held->count++] = object;
  return object;
}

void drop_references(references *held) {
  while (held->count > 0) Py_DECREF(held->objects[--held->count]);
}

void *hold_memory(references *held, Py_ssize_t bytes) {
  PyObject *block = hold(held, PyByteArray_FromStringAndSize(NULL, bytes));
  return block ? PyByteArray_AS_STRING(block) : NULL;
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

PyObject *integer_tuple(int count, const int64_t *integers) {
  return PyArray_IntTupleFromIntp(count, (const npy_intp *)integers);
}

bool check_status(strew_status status) {
  if (status == STREW_OK) return true;
  if (PyErr_Occurred()) return false; /* Allocating the result raised this. */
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
