/* The public functions: each one's parameters, and its call into the core. */
#include "binding.h"
#include "docstrings.h"

typedef strew_status write_fn(strew_context *, const strew_tensor *, const strew_tensor *,
                              const strew_tensor *, const strew_tensor *, int64_t, strew_reduce,
                              const strew_options *);
typedef strew_status read_fn(strew_context *, const strew_tensor *, const strew_tensor *,
                             const strew_tensor *, int64_t, const strew_options *);

static bool read_axis(const call *c, int64_t *axis) {
  *axis = 0;
  return !c->args[ARG_AXIS] ||
         read_integer(c->args[ARG_AXIS], parameter_name(c->form, ARG_AXIS), axis);
}

/* The core would refuse an opaque type too, but knows only its width. */
static bool read_reduction(const call *c, strew_reduce *reduce) {
  if (!read_reduce(c->args[ARG_REDUCE], reduce)) return false;
  if (*reduce == STREW_ASSIGN || !strew_is_opaque(c->data.tensor.dtype)) return true;
  PyErr_Format(PyExc_TypeError, "elements of type %S can be assigned, but not reduced",
               c->data.descr);
  return false;
}

static PyObject *write_with(call *c, write_fn *write) {
  int64_t axis;
  strew_reduce reduce = STREW_ASSIGN;
  operand index, values;
  if (!read_axis(c, &axis) || !read_reduction(c, &reduce) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) ||
      !load_argument(c, ARG_VALUES, ROLE_VALUES, &values) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(c, write(c->context, c->given_out, &c->data.tensor, &index.tensor,
                             &values.tensor, axis, reduce, &c->options));
}

static PyObject *read_with(call *c, read_fn *read) {
  int64_t axis;
  operand index;
  if (!read_axis(c, &axis) || !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(
      c, read(c->context, c->given_out, &c->data.tensor, &index.tensor, axis, &c->options));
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

/* `line` gets the length and the stride that `flat` points to. False if no view can be flat. */
static bool flatten(const operand *source, int64_t line[2], strew_tensor *flat) {
  if (!has_flat_stride(source, &line[1])) return false;
  line[0] = element_count(&source->tensor) > 0;
  for (int d = 0; d < source->tensor.rank; d++) line[0] *= source->shape[d];
  *flat = source->tensor;
  flat->rank = 1;
  flat->shape = &line[0];
  flat->strides = &line[1];
  return true;
}

static bool same_shape(const strew_tensor *a, const strew_tensor *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t));
}

static PyObject *run_along_axis(call *c) {
  bool broadcast = true, writes = c->args[ARG_VALUES] != NULL;
  if (!read_flag(c->args[ARG_BROADCAST], &broadcast)) return NULL;
  strew_tensor whole = c->data.tensor, flat_data, flat_out;
  int64_t data_line[2], out_line[2];
  if (c->args[ARG_AXIS] == Py_None) {
    bool other_out = writes && c->given_out == &c->out.tensor;
    if (other_out && !same_shape(&whole, c->given_out)) {
      return PyErr_Format(PyExc_ValueError, "out must have the shape of arr");
    }
    if (!flatten(&c->data, data_line, &flat_data) ||
        (other_out && !flatten(&c->out, out_line, &flat_out))) {
      return take_detour(c, "along_flattened", shape_tuple(&whole));
    }
    if (other_out) c->given_out = &flat_out;
    if (!writes && c->given_out == &c->data.tensor) c->given_out = &whole;
    if (writes) c->result_like = &whole;
    c->data.tensor = flat_data;
    c->args[ARG_AXIS] = NULL;
  }
  PyObject *result = writes ? write_with(c, broadcast ? strew_put_along_axis : strew_scatter)
                            : read_with(c, broadcast ? strew_take_along_axis : strew_gather);
  c->given_out = c->result_like = NULL;
  c->data.tensor = whole;
  return result;
}

static PyObject *run_index_put(call *c) {
  strew_reduce reduce = STREW_ASSIGN;
  subscript where;
  operand values;
  if (!read_reduction(c, &reduce) || !load_subscript(c, &where) ||
      !load_argument(c, ARG_VALUES, ROLE_VALUES, &values) || !enter_core(c)) {
    return NULL;
  }
  const strew_window *window = where.whole ? NULL : &where.window;
  return leave_core(
      c, strew_index_put_window(c->context, c->given_out, &c->data.tensor, window, where.entries,
                                where.count, &values.tensor, reduce, &c->options));
}

static PyObject *run_index_get(call *c) {
  subscript where;
  if (!load_subscript(c, &where) || !enter_core(c)) return NULL;
  const strew_window *window = where.whole ? NULL : &where.window;
  return leave_core(c, strew_index_get_window(c->context, c->given_out, &c->data.tensor, window,
                                              where.entries, where.count, &c->options));
}

static PyObject *run_segment_reduce(call *c) {
  int64_t axis, size = STREW_DEFAULT_SIZE;
  strew_reduce reduce = STREW_ADD;
  bool return_arg = false;
  operand index;
  if (!read_axis(c, &axis) || !read_size(c->args[ARG_SIZE], &size) || !read_reduction(c, &reduce) ||
      !read_flag(c->args[ARG_RETURN_ARG], &return_arg) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &index) || !enter_core(c)) {
    return NULL;
  }
  const strew_tensor *src = &c->data.tensor;
  return leave_core(
      c, return_arg ? strew_segment_reduce_arg(c->context, c->given_out, NULL, src, &index.tensor,
                                               size, axis, reduce, &c->options)
                    : strew_segment_reduce(c->context, c->given_out, src, &index.tensor, size, axis,
                                           reduce, &c->options));
}

static PyObject *run_propagate(call *c) {
  int64_t size = STREW_DEFAULT_SIZE;
  strew_reduce reduce = STREW_ADD;
  operand from, to, weights;
  bool weighted = c->args[ARG_VALUES] && c->args[ARG_VALUES] != Py_None;
  /* Before the weights, which would be blamed for not converting to this type. */
  if (c->data.tensor.dtype != STREW_FLOAT32 && c->data.tensor.dtype != STREW_FLOAT64) {
    return PyErr_Format(PyExc_TypeError, "x must be float32 or float64, not %S", c->data.descr);
  }
  if (!read_size(c->args[ARG_SIZE], &size) || !read_reduction(c, &reduce) ||
      !load_argument(c, ARG_SOURCE_INDEX, ROLE_INDEX, &from) ||
      !load_argument(c, ARG_INDEX, ROLE_INDEX, &to) ||
      (weighted && !load_argument(c, ARG_VALUES, ROLE_VALUES, &weights)) || !enter_core(c)) {
    return NULL;
  }
  return leave_core(
      c, strew_propagate(c->context, c->given_out, &c->data.tensor, &from.tensor, &to.tensor,
                         weighted ? &weights.tensor : NULL, size, reduce, &c->options));
}

/* ---- Parameters ---- */

// clang-format off
#define COMMON {"out", ARG_OUT}, {"bounds", ARG_BOUNDS}, {"allow_negative", ARG_ALLOW_NEGATIVE}
#define READING COMMON, {"fill", ARG_FILL}
#define ORDERED COMMON, {"order", ARG_ORDER}
#define WRITING {"reduce", ARG_REDUCE}, {"include_self", ARG_INCLUDE_SELF}, ORDERED

/* Defines NAME_form and NAME, the function that Python calls. */
#define FUNCTION(name, body, required, positional, ...)                                      \
  static signature name##_form = {#name, required, positional, {__VA_ARGS__}, {NULL}};       \
  static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count, \
                        PyObject *keywords) {                                                \
    return bind_and_run(&name##_form, body, args, count, keywords);                          \
  }
// clang-format on

static PyObject *bind_and_run(const signature *form, PyObject *(*body)(call *c),
                              PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  call c;
  c.form = form;
  return bind_arguments(form, args, count, keywords, c.args) ? run_call(&c, body) : NULL;
}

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
         {"return_arg", ARG_RETURN_ARG}, ORDERED)
FUNCTION(propagate, run_propagate, 3, 6, {"x", ARG_DATA}, {"src_index", ARG_SOURCE_INDEX},
         {"dst_index", ARG_INDEX}, {"size", ARG_SIZE}, {"weights", ARG_VALUES},
         {"reduce", ARG_REDUCE}, {"fill", ARG_FILL}, ORDERED)

/* ---- at: index_put in place, with the reduction named by a ufunc ---- */

static signature at_form = {
    "at",
    4,
    4,
    {{"ufunc", ARG_UFUNC}, {"a", ARG_DATA}, {"indices", ARG_INDEX}, {"values", ARG_VALUES}},
    {NULL}};

static PyObject *reductions_by_ufunc;

static PyObject *at(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call c;
  if (!bind_arguments(&at_form, args, count, NULL, c.args)) return NULL;
  c.args[ARG_REDUCE] = PyDict_GetItem(reductions_by_ufunc, c.args[ARG_UFUNC]);
  if (!c.args[ARG_REDUCE]) {
    return PyErr_Format(PyExc_TypeError,
                        "at() takes numpy.add, multiply, minimum or maximum, not %R",
                        c.args[ARG_UFUNC]);
  }
  if (c.args[ARG_DATA] == Py_None) return PyErr_Format(PyExc_TypeError, "a must not be None");
  c.args[ARG_OUT] = c.args[ARG_DATA];
  /* A detour repeats the call by keyword. */
  c.form = is_byte_swapped(c.args[ARG_DATA]) ? &index_put_form : &at_form;
  PyObject *result = run_call(&c, run_index_put);
  if (!result) return NULL;
  Py_DECREF(result);
  Py_RETURN_NONE;
}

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

#define ENTRY(name) \
  { {#name, AS_METHOD(name), METH_FASTCALL | METH_KEYWORDS, DOC_##name}, &name##_form }

bool add_functions(PyObject *module) {
  static struct {
    PyMethodDef method;
    signature *form;
  } functions[] = {ENTRY(scatter),
                   ENTRY(gather),
                   ENTRY(scatter_slices),
                   ENTRY(gather_slices),
                   ENTRY(index_put),
                   ENTRY(index_get),
                   ENTRY(scatter_nd),
                   ENTRY(gather_nd),
                   ENTRY(put_along_axis),
                   ENTRY(take_along_axis),
                   ENTRY(segment_reduce),
                   ENTRY(propagate),
                   {{"at", AS_METHOD(at), METH_FASTCALL, DOC_at}, &at_form}};
  PyObject *module_name = PyModule_GetNameObject(module);
  bool added = module_name && find_ufuncs();
  for (size_t i = 0; added && i < sizeof functions / sizeof *functions; i++) {
    PyMethodDef *method = &functions[i].method;
    PyObject *function = PyCFunction_NewEx(method, module, module_name);
    added = function && intern_keywords(functions[i].form) &&
            PyModule_AddObjectRef(module, method->ml_name, function) == 0;
    Py_XDECREF(function);
  }
  Py_XDECREF(module_name);
  return added;
}
