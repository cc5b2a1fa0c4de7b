#include "steps.h"

#include "load.h"
#include "result.h"
#include "statistics.h"
#include "torch_tensor.h"
#include "torch_threads.h"
#include "values.h"

static bool data_is_empty_list(const call *c) {
  PyObject *data = c->args[ARG_DATA];
  return (PyList_Check(data) || PyTuple_Check(data)) && element_count(&c->data.tensor) == 0;
}

/* An empty list has no type, so as the data it takes that of `out`, or else of the updates. */
static bool settle_empty_list(call *c) {
  if (!data_is_empty_list(c)) return true;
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
  bool has_statistics = parameter_name(c->form, ARG_DTYPE) != NULL;
  bool in_place = out == c->args[ARG_DATA] && !has_statistics;
  if (!load_argument(c, in_place ? ARG_OUT : ARG_DATA, in_place ? ROLE_OUT : ROLE_DATA, &c->data) ||
      !settle_empty_list(c) || (has_statistics && !read_statistics(c, data_is_empty_list(c)))) {
    return false;
  }
  hold(&c->held, Py_NewRef(c->data.descr));
  c->work = element_count(&c->data.tensor) + 1;
  c->options.data_order = c->data.byte_order;
  if (strew_is_opaque(c->data.tensor.dtype) && word_count(&c->data) > 1) {
    c->options.words = word_count(&c->data);
    c->work *= (double)c->options.words;
  }
  if (!out) return true;
  if (!in_place && !load_argument(c, ARG_OUT, ROLE_OUT, &c->other_out)) return false;
  c->out = in_place ? &c->data : &c->other_out;
  c->options.out_order = c->out->byte_order;
  return true;
}

PyObject *run_call(call *c, body_fn *body) {
  if (c->args[ARG_OUT] == Py_None) c->args[ARG_OUT] = NULL;
  if (!read_options(c->args, &c->options.base)) return NULL;
  c->options.base.new_result = new_result;
  c->options.base.new_result_user = c;
  /* A call that has only an index loads it in the data's place, where it decides the stream. */
  if (c->args[ARG_DATA] && (!load_data_and_out(c) || !load_fill(c))) return NULL;
  return body(c);
}

bool read_reduction(const call *c, strew_reduce *reduce) {
  if (!read_reduce(c->args[ARG_REDUCE], reduce)) return false;
  /* The core would refuse an opaque type too, but knows only its width. */
  if (!strew_is_opaque(c->data.tensor.dtype) ||
      strew_reduction_of(*reduce)->kinds & STREW_KIND_OPAQUE) {
    return true;
  }
  PyErr_Format(PyExc_TypeError, "elements of type %S can be assigned, but not reduced",
               c->data.descr);
  return false;
}

static bool has_gpu_adapter(const call *c) { return c->data.adapter && !is_on_cpu(&c->data); }

/* Chooses the stream, and the context with its threads or its allocator. */
static bool choose_where_to_run(call *c) {
  if (is_on_cpu(&c->data)) {
    return !c->mode.is_torch_kernel || c->mode.result_shape ||
           check_status(create_torch_context(&c->context));
  }
  if (c->mode.is_torch_kernel || (c->data.torch_tensor && has_torch_cuda())) {
    if (!enter_torch_device(c->data.tensor.device.id, &c->torch_gpu)) return false;
    c->options.base.stream = c->torch_gpu.stream;
    c->context = c->torch_gpu.context;
  } else if (c->data.adapter) {
    PyObject *stream = hold(&c->held, get_attribute(c->data.adapter, "stream"));
    c->options.base.stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
    if (PyErr_Occurred()) return false;
  }
  return true;
}

bool enter_core(call *c) {
  if (!choose_where_to_run(c)) return false;
  release_gil_if_large(c, c->work + (c->out ? element_count(&c->out->tensor) : 0));
  return true;
}

static bool tell_adapter(call *c, PyObject *adapter, const char *method) {
  return hold(&c->held, call_method(adapter, method, PyTuple_New(0))) != NULL;
}

static bool mark_written(call *c, const operand *out) {
  if (out->adapter) return tell_adapter(c, out->adapter, "mark_written");
  return !out->torch_tensor || bump_torch_version(out->torch_tensor);
}

PyObject *leave_core(call *c, strew_status status) {
  reacquire_gil(c);
  if (!check_status(status) || PyErr_Occurred()) return NULL;
  if (c->mode.dry_run || c->mode.result_shape) Py_RETURN_NONE;
  if (c->out && !mark_written(c, c->out)) return NULL;
  if (has_gpu_adapter(c) && !tell_adapter(c, c->data.adapter, "wait")) return NULL;
  return collect_results(c);
}
