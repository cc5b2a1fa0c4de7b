#include "functions.h"

#include "docstrings.h"
#include "flatten.h"
#include "load.h"
#include "statistics.h"
#include "steps.h"
#include "subscript.h"
#include "values.h"

static bool read_axis(const call *c, int64_t *axis) {
  *axis = 0;
  return !c->args[ARG_AXIS] ||
         read_integer(c->args[ARG_AXIS], parameter_name(c->form, ARG_AXIS), axis);
}

static PyObject *write_with(call *c, write_fn *write) {
  int64_t axis;
  strew_reduce reduce = STREW_ASSIGN;
  operand index, values;
  if (!read_axis(c, &axis) || !read_reduction(c, &reduce) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) ||
      !load_values(c, write == strew_scatter ? &index.tensor : NULL, &values) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(c, write(c->context, out_tensor(c), &c->data.tensor, &index.tensor,
                             &values.tensor, axis, reduce, &c->options.base));
}

static PyObject *read_with(call *c, read_fn *read) {
  int64_t axis;
  operand index;
  if (!read_axis(c, &axis) || !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(
      c, read(c->context, out_tensor(c), &c->data.tensor, &index.tensor, axis, &c->options.base));
}

static strew_status write_nd(strew_context *context, const strew_tensor *out,
                             const strew_tensor *data, const strew_tensor *indices,
                             const strew_tensor *updates, int64_t Py_UNUSED(axis),
                             strew_reduce reduce, const strew_options *options) {
  return strew_scatter_nd(context, out, data, indices, updates, reduce, options);
}

static PyObject *run_scatter(call *c) { return write_with(c, strew_scatter); }
static PyObject *run_scatter_slices(call *c) { return write_with(c, strew_scatter_slices); }
static PyObject *run_scatter_nd(call *c) { return write_with(c, write_nd); }
static PyObject *run_gather(call *c) { return read_with(c, strew_gather); }
static PyObject *run_gather_slices(call *c) { return read_with(c, strew_gather_slices); }
static PyObject *run_gather_nd(call *c) { return read_with(c, strew_gather_nd); }

static PyObject *run_along_axis(call *c) {
  bool broadcast = true;
  if (!read_flag(c->args[ARG_BROADCAST], &broadcast)) return NULL;
  if (c->args[ARG_AXIS] == Py_None) return run_flattened(c, broadcast);
  if (c->args[ARG_VALUES]) return write_with(c, broadcast ? strew_put_along_axis : strew_scatter);
  return read_with(c, broadcast ? strew_take_along_axis : strew_gather);
}

static PyObject *run_index_put(call *c) {
  strew_reduce reduce = STREW_ASSIGN;
  subscript where;
  operand values;
  if (!read_reduction(c, &reduce) || !load_subscript(c, &where) || !load_values(c, NULL, &values) ||
      !enter_core(c)) {
    return NULL;
  }
  const strew_window *window = where.whole ? NULL : &where.window;
  return leave_core(
      c, strew_index_put_window(c->context, out_tensor(c), &c->data.tensor, window, where.entries,
                                where.count, &values.tensor, reduce, &c->options.base));
}

static PyObject *run_index_get(call *c) {
  subscript where;
  if (!load_subscript(c, &where) || !enter_core(c)) return NULL;
  const strew_window *window = where.whole ? NULL : &where.window;
  return leave_core(c, strew_index_get_window(c->context, out_tensor(c), &c->data.tensor, window,
                                              where.entries, where.count, &c->options.base));
}

/* A call that has no target takes its first argument as the data, but the core takes it as values.
 */
static void pass_data_as_values(call *c) {
  c->options.values_order = c->data.byte_order;
  c->options.data_order = (strew_byte_order){{0}};
}

static PyObject *run_segment_reduce(call *c) {
  int64_t axis, size = STREW_DEFAULT_SIZE;
  strew_reduce reduce = STREW_ADD;
  bool return_arg = false;
  operand index, converted;
  strew_tensor src;
  pass_data_as_values(c);
  if (!read_axis(c, &axis) || !read_size(c->args[ARG_SIZE], &size) || !read_reduction(c, &reduce) ||
      !read_flag(c->args[ARG_RETURN_ARG], &return_arg) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) || !load_src(c, &converted, &src) ||
      !enter_core(c)) {
    return NULL;
  }
  return leave_core(
      c, return_arg ? strew_segment_reduce_arg(c->context, out_tensor(c), NULL, &src, &index.tensor,
                                               size, axis, reduce, &c->options.base)
                    : strew_segment_reduce(c->context, out_tensor(c), &src, &index.tensor, size,
                                           axis, reduce, &c->options.base));
}

/* This comes before the other operands, which would be blamed for not converting to this type. */
static bool has_real_floats(call *c) {
  pass_data_as_values(c);
  if (strew_has_kind(c->data.tensor.dtype, STREW_KIND_FLOAT)) return true;
  PyErr_Format(PyExc_TypeError, "%s must hold real floats, not %S",
               parameter_name(c->form, ARG_DATA), c->data.descr);
  return false;
}

static PyObject *run_propagate(call *c) {
  int64_t size = STREW_DEFAULT_SIZE;
  strew_reduce reduce = STREW_ADD;
  operand from, to, weights;
  bool weighted = c->args[ARG_VALUES] && c->args[ARG_VALUES] != Py_None, return_arg = false;
  if (!has_real_floats(c) || !read_size(c->args[ARG_SIZE], &size) || !read_reduction(c, &reduce) ||
      !read_flag(c->args[ARG_RETURN_ARG], &return_arg) ||
      !load_argument(c, ARG_SOURCE_INDEX, ROLE_INDEX, &from) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &to) ||
      (weighted && !load_converted(c, ARG_VALUES, &weights)) || !enter_core(c)) {
    return NULL;
  }
  const strew_tensor *x = &c->data.tensor, *factors = weighted ? &weights.tensor : NULL;
  return leave_core(
      c, return_arg ? strew_propagate_arg(c->context, out_tensor(c), NULL, x, &from.tensor,
                                          &to.tensor, factors, size, reduce, &c->options.base)
                    : strew_propagate(c->context, out_tensor(c), x, &from.tensor, &to.tensor,
                                      factors, size, reduce, &c->options.base));
}

static PyObject *run_edge_dot(call *c) {
  operand y, from, to;
  if (!has_real_floats(c) || !load_same_type(c, ARG_VALUES, &y) ||
      !load_argument(c, ARG_SOURCE_INDEX, ROLE_INDEX, &from) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &to) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(c, strew_edge_dot(c->context, out_tensor(c), &c->data.tensor, &y.tensor,
                                      &from.tensor, &to.tensor, &c->options.base));
}

static PyObject *run_segment_softmax(call *c) {
  int64_t axis, size = STREW_DEFAULT_SIZE;
  bool is_log = false;
  operand index;
  if (!has_real_floats(c) || !read_axis(c, &axis) || !read_size(c->args[ARG_SIZE], &size) ||
      !read_flag(c->args[ARG_LOG], &is_log) || !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) ||
      !enter_core(c)) {
    return NULL;
  }
  return leave_core(c, strew_segment_softmax(c->context, out_tensor(c), &c->data.tensor,
                                             &index.tensor, size, axis, is_log, &c->options.base));
}

static bool read_origin(PyObject *given, int rank, int64_t *origin) {
  if (!PyTuple_Check(given) || PyTuple_GET_SIZE(given) != rank) {
    PyErr_SetString(PyExc_ValueError, "origin must be a tuple with an entry for each axis");
    return false;
  }
  for (int d = 0; d < rank; d++) {
    if (!read_integer(PyTuple_GET_ITEM(given, d), "origin", &origin[d])) return false;
  }
  return true;
}

static PyObject *run_resolve(call *c) {
  int64_t axis, length = 0, origin[STREW_MAX_RANK] = {0};
  if (!read_axis(c, &axis) || !read_size(c->args[ARG_SIZE], &length) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &c->data) ||
      (c->args[ARG_ORIGIN] && !read_origin(c->args[ARG_ORIGIN], c->data.tensor.rank, origin)) ||
      !enter_core(c)) {
    return NULL;
  }
  strew_indexed_axis indexed = {(int)axis, length};
  return leave_core(c, strew_find_positions(&c->data.tensor, origin, indexed, &c->options.base));
}

/* ---- at is index_put in place, with the reduction named by a ufunc ---- */

static PyObject *reductions_by_ufunc;

static bool find_ufuncs(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  if (!numpy) return false;
  reductions_by_ufunc = Py_BuildValue("{NsNsNsNs}", PyObject_GetAttrString(numpy, "add"), "add",
                                      PyObject_GetAttrString(numpy, "multiply"), "mul",
                                      PyObject_GetAttrString(numpy, "minimum"), "min",
                                      PyObject_GetAttrString(numpy, "maximum"), "max");
  Py_DECREF(numpy);
  return reductions_by_ufunc != NULL;
}

static PyObject *run_at(call *c, body_fn *body) {
  c->args[ARG_REDUCE] = PyDict_GetItemWithError(reductions_by_ufunc, c->args[ARG_UFUNC]);
  if (!c->args[ARG_REDUCE]) {
    return PyErr_Format(PyExc_TypeError,
                        "at() takes numpy.add, multiply, minimum or maximum, not %R",
                        c->args[ARG_UFUNC]);
  }
  if (c->args[ARG_DATA] == Py_None) return PyErr_Format(PyExc_TypeError, "a must not be None");
  c->args[ARG_OUT] = c->args[ARG_DATA];
  return hold(&c->held, run_call(c, body)) ? Py_NewRef(Py_None) : NULL;
}

/* ---- Parameters ---- */

typedef struct function {
  PyMethodDef method;
  body_fn *body;
  signature form;
} function;

static PyObject *run_function(const function *f, call_mode mode, PyObject *const *args,
                              Py_ssize_t count, PyObject *keywords) {
  call c;
  if (!bind_arguments(&f->form, args, count, keywords, c.args)) return NULL;
  begin_call(&c, &f->form, mode);
  PyObject *result = c.args[ARG_UFUNC] ? run_at(&c, f->body) : run_call(&c, f->body);
  end_call(&c);
  return result;
}

// clang-format off
#define BOUNDS {"bounds", ARG_BOUNDS}, {"allow_negative", ARG_ALLOW_NEGATIVE}
#define READING {"out", ARG_OUT}, BOUNDS, {"fill", ARG_FILL}
#define ORDERED {"out", ARG_OUT}, BOUNDS, {"order", ARG_ORDER}
#define WRITING {"reduce", ARG_REDUCE}, {"include_self", ARG_INCLUDE_SELF}, ORDERED

/* Defines the `function` NAME_entry, and the C function that Python calls for it. */
#define FUNCTION(name, body, required, positional, ...)                                            \
  static PyObject *name##_call(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);             \
  static function name##_entry = {                                                                 \
      {#name, AS_METHOD(name##_call), METH_FASTCALL | METH_KEYWORDS, DOC_##name},                  \
      body, {#name, required, positional, {__VA_ARGS__}, false, {NULL}, {NULL}}};                  \
  static PyObject *name##_call(PyObject *Py_UNUSED(module), PyObject *const *args,                 \
                               Py_ssize_t count, PyObject *keywords) {                             \
    return run_function(&name##_entry, (call_mode){0}, args, count, keywords);                     \
  }
// clang-format on

FUNCTION(scatter, run_scatter, 3, 5, {"data", ARG_DATA}, {"index", ARG_INDEX}, {"src", ARG_VALUES},
         {"axis", ARG_AXIS}, WRITING)
FUNCTION(gather, run_gather, 2, 3, {"data", ARG_DATA}, {"index", ARG_INDEX}, {"axis", ARG_AXIS},
         READING)
FUNCTION(scatter_slices, run_scatter_slices, 3, 5, {"data", ARG_DATA}, {"index", ARG_INDEX},
         {"src", ARG_VALUES}, {"axis", ARG_AXIS}, WRITING)
FUNCTION(gather_slices, run_gather_slices, 2, 3, {"data", ARG_DATA}, {"index", ARG_INDEX},
         {"axis", ARG_AXIS}, READING)
FUNCTION(index_put, run_index_put, 3, 4, {"data", ARG_DATA}, {"indices", ARG_INDEX},
         {"values", ARG_VALUES}, WRITING)
FUNCTION(index_get, run_index_get, 2, 2, {"data", ARG_DATA}, {"indices", ARG_INDEX}, READING)
FUNCTION(scatter_nd, run_scatter_nd, 3, 4, {"data", ARG_DATA}, {"indices", ARG_INDEX},
         {"updates", ARG_VALUES}, WRITING)
FUNCTION(gather_nd, run_gather_nd, 2, 3, {"data", ARG_DATA}, {"indices", ARG_INDEX},
         {"batch_dims", ARG_AXIS}, READING)
FUNCTION(put_along_axis, run_along_axis, 4, 7, {"arr", ARG_DATA}, {"indices", ARG_INDEX},
         {"values", ARG_VALUES}, {"axis", ARG_AXIS}, {"reduce", ARG_REDUCE},
         {"include_self", ARG_INCLUDE_SELF}, {"broadcast", ARG_BROADCAST}, ORDERED)
FUNCTION(take_along_axis, run_along_axis, 3, 4, {"arr", ARG_DATA}, {"indices", ARG_INDEX},
         {"axis", ARG_AXIS}, {"broadcast", ARG_BROADCAST}, READING)
FUNCTION(segment_reduce, run_segment_reduce, 2, 7, {"src", ARG_DATA}, {"index", ARG_INDEX},
         {"size", ARG_SIZE}, {"reduce", ARG_REDUCE}, {"axis", ARG_AXIS}, {"fill", ARG_FILL},
         {"return_arg", ARG_RETURN_ARG}, ORDERED, {"dtype", ARG_DTYPE}, {"skip_nan", ARG_SKIP_NAN},
         {"ddof", ARG_DDOF})
FUNCTION(propagate, run_propagate, 3, 6, {"x", ARG_DATA}, {"src_index", ARG_SOURCE_INDEX},
         {"dst_index", ARG_INDEX}, {"size", ARG_SIZE}, {"weights", ARG_VALUES},
         {"reduce", ARG_REDUCE}, {"fill", ARG_FILL}, {"return_arg", ARG_RETURN_ARG}, ORDERED)
FUNCTION(edge_dot, run_edge_dot, 4, 4, {"x", ARG_DATA}, {"y", ARG_VALUES},
         {"src_index", ARG_SOURCE_INDEX}, {"dst_index", ARG_INDEX}, READING)
FUNCTION(segment_softmax, run_segment_softmax, 2, 4, {"src", ARG_DATA}, {"index", ARG_INDEX},
         {"size", ARG_SIZE}, {"axis", ARG_AXIS}, {"log", ARG_LOG}, READING)
FUNCTION(at, run_index_put, 4, 4, {"ufunc", ARG_UFUNC}, {"a", ARG_DATA}, {"indices", ARG_INDEX},
         {"values", ARG_VALUES})
FUNCTION(_resolve, run_resolve, 2, 2, {"index", ARG_INDEX}, {"size", ARG_SIZE}, {"axis", ARG_AXIS},
         {"origin", ARG_ORIGIN}, BOUNDS)

static function *const functions[] = {&scatter_entry,
                                      &gather_entry,
                                      &scatter_slices_entry,
                                      &gather_slices_entry,
                                      &index_put_entry,
                                      &index_get_entry,
                                      &scatter_nd_entry,
                                      &gather_nd_entry,
                                      &put_along_axis_entry,
                                      &take_along_axis_entry,
                                      &segment_reduce_entry,
                                      &propagate_entry,
                                      &edge_dot_entry,
                                      &segment_softmax_entry,
                                      &at_entry,
                                      &_resolve_entry,
                                      NULL};

PyObject *call_in_mode(const char *caller, PyObject *callable, call_mode mode,
                       PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  PyCFunction code = PyCFunction_Check(callable) ? PyCFunction_GET_FUNCTION(callable) : NULL;
  for (function *const *f = functions; *f; f++) {
    if ((*f)->method.ml_meth == code) return run_function(*f, mode, args, count, keywords);
  }
  return PyErr_Format(PyExc_TypeError, "%s() takes one of strew's indexing functions, not %R",
                      caller, callable);
}

bool add_functions(PyObject *module) {
  at_entry.form.refuses_keywords = true;
  PyObject *module_name = PyModule_GetNameObject(module);
  bool added = module_name && find_ufuncs();
  for (function *const *f = functions; added && *f; f++) {
    PyObject *callable = PyCFunction_NewEx(&(*f)->method, module, module_name);
    added = callable && intern_keywords(&(*f)->form) &&
            PyModule_AddObjectRef(module, (*f)->method.ml_name, callable) == 0;
    Py_XDECREF(callable);
  }
  Py_XDECREF(module_name);
  return added;
}
