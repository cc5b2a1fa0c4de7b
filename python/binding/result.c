#include "result.h"

#include "dlpack.h"
#include "ndarray.h"
#include "torch_stack.h"
#include "torch_tensor.h"

/* Returns the memory of `made`, if the core may treat it as that of `result`. */
static void *memory_for(const operand *made, const strew_tensor *result) {
  const strew_tensor *tensor = &made->tensor;
  bool fits = tensor->dtype &&
              strew_dtype_bytes(tensor->dtype) == strew_dtype_bytes(result->dtype) &&
              tensor->rank == result->rank && tensor->device.type == result->device.type &&
              tensor->device.id == result->device.id && is_contiguous(made);
  for (int d = 0; fits && d < result->rank; d++) fits = tensor->shape[d] == result->shape[d];
  if (fits) return tensor->data;
  PyErr_SetString(PyExc_ValueError, "a new result has the wrong shape, type, layout or device");
  return NULL;
}

/* Takes over `made`, which is NULL if making it failed. */
static void *add_torch_result(call *c, PyObject *made, const strew_tensor *result) {
  operand memory;
  if (!hold(&c->held, made)) return NULL;
  if (!is_torch_tensor(made)) return PyErr_Format(PyExc_TypeError, "a new result is not a tensor");
  if (!describe_torch_memory(&c->held, made, "the result", &memory)) return NULL;
  c->results[c->result_count++] = made;
  return memory_for(&memory, result);
}

static void *add_gpu_result(call *c, PyArray_Descr *descr, const strew_tensor *result) {
  if (!c->data.adapter) return PyErr_Format(PyExc_TypeError, "this call on a GPU needs `out`");
  PyObject *arguments = Py_BuildValue("NO", integer_tuple(result->rank, result->shape), descr);
  PyObject *made = hold(&c->held, call_method(c->data.adapter, "new_on_gpu", arguments));
  PyObject *tensor, *exported;
  operand memory;
  if (!made || !PyArg_ParseTuple(made, "OO", &tensor, &exported) ||
      !describe_exported(&c->held, exported, "the result", &memory)) {
    return NULL;
  }
  c->results[c->result_count++] = tensor;
  return memory_for(&memory, result);
}

static void *add_result(call *c, const strew_tensor *result) {
  bool has_data_type = result->dtype == c->data.tensor.dtype; /* Otherwise it holds positions. */
  PyArray_Descr *descr = has_data_type ? c->data.descr : numpy_descr(STREW_INT64);
  if (c->mode.allocate) {
    PyObject *shape = integer_tuple(result->rank, result->shape);
    return add_torch_result(c, PyObject_CallFunction(c->mode.allocate, "Ni", shape, !has_data_type),
                            result);
  }
  if (c->mode.is_torch_kernel && is_on_cpu(&c->data)) {
    PyObject *model = has_data_type ? c->args[ARG_DATA] : NULL;
    void *memory = add_torch_result(c, new_ordinary_torch_tensor(model, result), result);
    size_t bytes = (size_t)element_count(result) * (size_t)strew_dtype_bytes(result->dtype);
    if (memory) advise_huge_pages(memory, bytes);
    return memory;
  }
  if (!is_on_cpu(&c->data) && !c->torch_gpu.guard) return add_gpu_result(c, descr, result);
  if (c->data.torch_tensor) {
    PyObject *model = has_data_type && !c->src_dtype ? c->data.torch_tensor : NULL;
    return add_torch_result(c, new_torch_tensor(model, descr, result), result);
  }
  PyObject *array = hold(&c->held, new_array(descr, result));
  if (!array) return NULL;
  c->results[c->result_count++] = array;
  return PyArray_DATA((PyArrayObject *)array);
}

void *new_result(void *user, const strew_tensor *result) {
  call *c = user;
  reacquire_gil(c);
  void *memory = PyErr_Occurred() ? NULL : add_result(c, c->result_like ? c->result_like : result);
  release_gil_if_large(c, c->work + element_count(result));
  return memory;
}

/* Other libraries get their CPU results as NumPy arrays, which they take over once filled. */
static PyObject *hand_over(const call *c, PyObject *result) {
  if (!c->data.adapter || !PyArray_Check(result)) return Py_NewRef(result);
  return call_method(c->data.adapter, "adopt", PyTuple_Pack(1, result));
}

/* Elements of several words were moved in the data's byte order, which may not be the result's. */
static PyObject *collect_words(call *c) {
  PyObject *out = c->args[ARG_OUT], *filled = out ? out : c->results[0];
  PyObject *wanted =
      out ? (PyObject *)c->out->descr
          : hold(&c->held, (PyObject *)PyArray_DescrNewByteorder(c->data.descr, NPY_NATIVE));
  if (!wanted) return NULL;
  if (PyArray_EquivTypes((PyArray_Descr *)wanted, c->data.descr)) return Py_NewRef(filled);
  PyObject *arguments = PyTuple_Pack(3, filled, c->data.descr, wanted);
  PyObject *view = hold(&c->held, call_helper("strew._elements", "reordered", arguments));
  return view ? Py_NewRef(out ? out : view) : NULL;
}

PyObject *collect_results(call *c) {
  PyObject *out = c->args[ARG_OUT];
  int next = 0;
  if (c->options.words) return collect_words(c);
  if (!out && c->result_count == 0) Py_RETURN_NONE;
  PyObject *values = out ? Py_NewRef(out) : hand_over(c, c->results[next++]);
  if (!values || next == c->result_count) return values;
  return Py_BuildValue("NN", values, hand_over(c, c->results[next]));
}
