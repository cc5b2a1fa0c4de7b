#include "arguments.h"

#include "objects.h"

bool intern_keywords(signature *form) {
  form->names[ARG_OUT] = "a"; /* Only `at` lacks this slot, because its `out` is its data. */
  for (int i = 0; form->parameters[i].name; i++) {
    form->names[form->parameters[i].slot] = form->parameters[i].name;
    form->keywords[i] = PyUnicode_InternFromString(form->parameters[i].name);
    if (!form->keywords[i]) return false;
  }
  return true;
}

static int find_keyword(const signature *form, PyObject *keyword) {
  for (int i = 0; form->keywords[i]; i++) {
    if (form->keywords[i] == keyword) return i;
  }
  for (int i = 0; form->keywords[i]; i++) {
    if (PyUnicode_Compare(form->keywords[i], keyword) == 0) return i;
  }
  return -1;
}

bool bind_arguments(const signature *form, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **bound) {
  if (count > form->positional) {
    PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                 form->function, form->positional, count);
    return false;
  }
  if (form->refuses_keywords && keywords && PyTuple_GET_SIZE(keywords) > 0) {
    PyErr_Format(PyExc_TypeError, "%s() takes no keyword arguments", form->function);
    return false;
  }
  for (int i = 0; i < ARG_COUNT; i++) bound[i] = NULL;
  for (Py_ssize_t i = 0; i < count; i++) bound[form->parameters[i].slot] = args[i];
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
    PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
    int found = find_keyword(form, keyword);
    if (found < 0 || bound[form->parameters[found].slot]) {
      PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", form->function,
                   found < 0 ? "an unexpected keyword" : "multiple values for", keyword);
      return false;
    }
    bound[form->parameters[found].slot] = args[count + i];
  }
  for (int i = (int)count; i < form->required; i++) {
    if (bound[form->parameters[i].slot]) continue;
    PyErr_Format(PyExc_TypeError, "%s() is missing the argument '%s'", form->function,
                 form->parameters[i].name);
    return false;
  }
  return true;
}

bool read_flag(PyObject *object, bool *flag) {
  if (!object) return true;
  int truth = PyObject_IsTrue(object);
  *flag = truth > 0;
  return truth >= 0;
}

bool read_integer(PyObject *object, const char *name, int64_t *value) {
  if (!object) return true;
  if (!PyLong_CheckExact(object) && (PyBool_Check(object) || !PyIndex_Check(object))) {
    PyErr_Format(PyExc_TypeError, "%s must be an integer, not %s", name, Py_TYPE(object)->tp_name);
    return false;
  }
  *value = PyNumber_AsSsize_t(object, NULL);
  return *value != -1 || !PyErr_Occurred();
}

bool read_size(PyObject *object, int64_t *size) {
  if (!object || object == Py_None) return true;
  if (!read_integer(object, "size", size)) return false;
  if (*size >= 0 && *size < INT64_MAX) return true;
  PyErr_Format(PyExc_ValueError, "size %S is %s", object, *size < 0 ? "negative" : "too large");
  return false;
}

static const char *read_text(PyObject *object, const char *name) {
  if (!PyUnicode_Check(object)) {
    PyErr_Format(PyExc_TypeError, "%s must be a string, not %s", name, Py_TYPE(object)->tp_name);
    return NULL;
  }
  Py_ssize_t length;
  const char *text = PyUnicode_AsUTF8AndSize(object, &length);
  if (!text || strlen(text) == (size_t)length) return text;
  PyErr_Format(PyExc_ValueError, "%s holds a null character", name);
  return NULL;
}

bool read_reduce(PyObject *object, strew_reduce *reduce) {
  if (!object) return true;
  const char *text = read_text(object, "reduce");
  return text && check_status(strew_parse_reduce(text, reduce));
}

/* Returns the string's position among the null-terminated `choices`, or 0 if it was not given. */
static int read_choice(PyObject *object, const char *name, const char *const *choices,
                       const char *listed) {
  if (!object) return 0;
  const char *text = read_text(object, name);
  if (!text) return -1;
  for (int i = 0; choices[i]; i++) {
    if (strcmp(text, choices[i]) == 0) return i;
  }
  PyErr_Format(PyExc_ValueError, "%s must be %s, not %R", name, listed, object);
  return -1;
}

bool read_options(PyObject *const *bound, strew_options *options) {
  static const char *const modes[] = {
      [STREW_BOUNDS_RAISE] = "raise", [STREW_BOUNDS_DROP] = "drop",   [STREW_BOUNDS_CLIP] = "clip",
      [STREW_BOUNDS_WRAP] = "wrap",   [STREW_BOUNDS_DEFER] = "defer", NULL};
  static const char *const orders[] = {
      [STREW_ORDER_EXACT] = "exact", [STREW_ORDER_ANY] = "any", NULL};
  int mode =
      read_choice(bound[ARG_BOUNDS], "bounds", modes, "'raise', 'defer', 'drop', 'clip' or 'wrap'");
  if (mode < 0) return false;
  int order = read_choice(bound[ARG_ORDER], "order", orders, "'exact' or 'any'");
  bool include_self = true, allow_negative = true;
  if (order < 0 || !read_flag(bound[ARG_INCLUDE_SELF], &include_self) ||
      !read_flag(bound[ARG_ALLOW_NEGATIVE], &allow_negative)) {
    return false;
  }
  options->bounds = (strew_bounds)mode;
  options->order = (strew_order)order;
  options->exclude_self = !include_self;
  options->forbid_negative = !allow_negative;
  return true;
}
