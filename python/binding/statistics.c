#include "statistics.h"

#include "load.h"
#include "ndarray.h"
#include "values.h"

static void set_result_type(call *c, strew_dtype dtype, PyArray_Descr *descr, bool src_is_untyped) {
  if (!src_is_untyped && dtype != c->data.tensor.dtype) c->src_dtype = c->data.tensor.dtype;
  c->data.tensor.dtype = dtype;
  c->data.descr = descr;
}

/* An empty array of that type is loaded, so that `dtype` takes just the types that arrays have. */
static bool read_dtype(call *c, bool src_is_untyped) {
  PyObject *given = c->args[ARG_DTYPE];
  if (!given || given == Py_None) return true;
  PyObject *empty =
      hold(&c->held, call_helper("strew._dtypes", "empty_of", PyTuple_Pack(1, given)));
  operand typed;
  if (!empty || !load_operand(c, empty, "dtype", ROLE_DATA, &typed)) return false;
  strew_dtype dtype = c->options.base.dtype = typed.tensor.dtype;
  bool differs = !src_is_untyped && !has_type_of_data(c, &typed);
  if (differs && numpy_converts(&c->data, dtype)) {
    return load_cast(c, ARG_DATA, typed.descr, NULL, &c->data);
  }
  if (differs && !strew_converts(c->data.tensor.dtype, dtype)) {
    PyErr_Format(PyExc_TypeError, "src has type %S, which does not convert to %S", c->data.descr,
                 typed.descr);
    return false;
  }
  set_result_type(c, dtype, typed.descr, src_is_untyped);
  return true;
}

bool read_statistics(call *c, bool src_is_untyped) {
  strew_options *options = &c->options.base;
  strew_reduce reduce = STREW_ADD;
  if (!read_flag(c->args[ARG_SKIP_NAN], &options->skip_nan) ||
      !read_integer(c->args[ARG_DDOF], "ddof", &options->ddof) ||
      !read_reduce(c->args[ARG_REDUCE], &reduce)) {
    return false;
  }
  /* The core would refuse this too, but knows only the type's width. */
  if (options->skip_nan && strew_is_opaque(c->data.tensor.dtype)) {
    PyErr_Format(PyExc_TypeError, "skip_nan needs numbers, not elements of type %S", c->data.descr);
    return false;
  }
  if (!read_dtype(c, src_is_untyped)) return false;
  if (!strew_is_count(strew_reduction_of(reduce))) return true;
  if (options->dtype) {
    PyErr_SetString(PyExc_ValueError, "count takes no dtype, since its result is int64");
    return false;
  }
  set_result_type(c, STREW_INT64, numpy_descr(STREW_INT64), src_is_untyped);
  return true;
}

bool load_src(call *c, operand *converted, strew_tensor *src) {
  strew_dtype dtype = c->options.base.dtype;
  *src = c->data.tensor;
  if (!c->src_dtype) return true;
  src->dtype = c->src_dtype;
  if (!dtype || is_on_cpu(&c->data) || strew_widens(src->dtype, dtype)) return true;
  if (!load_converted(c, ARG_DATA, converted)) return false;
  *src = converted->tensor;
  return true;
}
