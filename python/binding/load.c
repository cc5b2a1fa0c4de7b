#include "load.h"

#include "dlpack.h"
#include "literals.h"
#include "ndarray.h"
#include "plan_type.h"
#include "torch_tensor.h"

/* ---- Finding an object's memory ---- */

static bool refuse_masked(PyObject *array, const char *name) {
  PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  if (!module) return true;
  PyObject *type = get_attribute(module, "MaskedArray");
  int is_masked = type ? PyObject_IsInstance(array, type) : -1;
  Py_XDECREF(type);
  if (is_masked > 0) {
    PyErr_Format(PyExc_TypeError, "%s is a masked array, whose mask would be ignored", name);
  }
  return is_masked == 0;
}

static bool has_dlpack(PyObject *object) {
  PyObject *method = get_attribute((PyObject *)Py_TYPE(object), "__dlpack__");
  if (!method) PyErr_Clear();
  Py_XDECREF(method);
  return method != NULL;
}

/* Arrow's columns offer DLPack but refuse it for nulls, bools and dates. NumPy reads them all, and
 * makes no copy wherever DLPack would have served. */
static bool is_arrow_column(PyObject *object) {
  const char *type = Py_TYPE(object)->tp_name;
  return strncmp(type, "pyarrow.", 8) == 0 && !strstr(type, "Tensor");
}

/* A PyTorch tensor on a GPU gets its adapter only when something needs one. */
static bool add_missing_adapter(call *c, const char *name, operand *given) {
  if (given->adapter || !given->torch_tensor || is_on_cpu(given)) return true;
  PyObject *arguments = Py_BuildValue("Os", given->torch_tensor, name);
  given->adapter = hold(&c->held, call_helper("strew._libraries", "TorchTensor", arguments));
  return given->adapter != NULL;
}

static bool load_through_adapter(call *c, PyObject *object, const char *name, role use,
                                 operand *result) {
  if (!add_missing_adapter(c, "the data", &c->data)) return false;
  PyObject *lead = c->data.adapter ? c->data.adapter : Py_None, *adapter, *exported;
  PyObject *opened =
      hold(&c->held, call_helper("strew._libraries", "open_tensor",
                                 Py_BuildValue("OsOi", object, name, lead, use == ROLE_OUT)));
  int always_writable;
  if (!opened || !PyArg_ParseTuple(opened, "OOp", &adapter, &exported, &always_writable) ||
      !describe_exported(&c->held, exported, name, result)) {
    return false;
  }
  result->adapter = adapter;
  result->writable |= always_writable != 0;
  return true;
}

/* If the data is another library's, an adapter must order the tensor on that library's stream. */
static bool is_on_the_calls_stream(const call *c, const operand *tensor) {
  return is_on_cpu(tensor) || (has_torch_cuda() && (!c->data.adapter || c->data.torch_tensor));
}

static bool load_torch_tensor(call *c, PyObject *tensor, const char *name, role use,
                              operand *result) {
  if (c->mode.is_torch_kernel) return describe_torch_memory(&c->held, tensor, name, result);
  /* Data that needed no adapter has answered for the whole call. */
  bool is_unobserved = (c->data.torch_tensor && !c->data.adapter) || is_torch_unobserved();
  bool is_loaded = is_unobserved && describe_simple_torch_tensor(&c->held, tensor, result) &&
                   is_on_the_calls_stream(c, result);
  if (!is_loaded && (PyErr_Occurred() || !load_through_adapter(c, tensor, name, use, result))) {
    return false;
  }
  result->torch_tensor = tensor;
  return true;
}

/* Has NumPy read the object, with the care that its role needs. */
static PyObject *read_in_python(const call *c, PyObject *object, const char *name, role use) {
  if (use == ROLE_DATA) {
    return call_helper("strew._inputs", "as_array", Py_BuildValue("Os", object, name));
  }
  if (use == ROLE_VALUES) {
    return call_helper("strew._inputs", "as_values",
                       Py_BuildValue("OsO", object, name, c->data.descr));
  }
  /* Under these modes, an index too large for 64 bits acts as the largest that fits. */
  strew_bounds bounds = c->options.base.bounds;
  bool saturate = bounds == STREW_BOUNDS_DROP || bounds == STREW_BOUNDS_CLIP;
  return call_helper("strew._inputs", "as_index", Py_BuildValue("Osi", object, name, saturate));
}

static bool load_memory(call *c, PyObject *object, const char *name, role use, operand *result) {
  references *held = &c->held;
  if (PyArray_Check(object)) {
    return (PyArray_CheckExact(object) || refuse_masked(object, name)) &&
           describe_array(held, object, name, result);
  }
  if (use != ROLE_OUT && describe_literal(held, object, result)) return true;
  /* A NumPy string is left to Python, which gives an empty one a size. */
  if (use != ROLE_OUT && PyArray_IsScalar(object, Generic) &&
      !PyArray_IsScalar(object, Character)) {
    return describe_exported(held, hold(held, PyArray_FromScalar(object, NULL)), name, result);
  }
  if (is_torch_tensor(object)) return load_torch_tensor(c, object, name, use, result);
  if (has_dlpack(object) && !is_arrow_column(object)) {
    return load_through_adapter(c, object, name, use, result);
  }
  if (use == ROLE_OUT) {
    PyErr_Format(PyExc_ValueError, "%s must be an array to write to, not a %s", name,
                 Py_TYPE(object)->tp_name);
    return false;
  }
  if (plan_of(object)) {
    PyErr_Format(PyExc_TypeError, "%s cannot be a Plan, which only stands for an index", name);
    return false;
  }
  if (!PyCapsule_CheckExact(object)) {
    return describe_exported(held, hold(held, read_in_python(c, object, name, use)), name, result);
  }
  if (!describe_exported(held, object, name, result)) return false;
  if (is_on_cpu(result)) return true;
  PyErr_Format(PyExc_TypeError, "%s is a bare capsule on a GPU, which has no stream", name);
  return false;
}

/* ---- What each role asks of an operand ---- */

static bool check_elements(const char *name, const operand *given) {
  if (given->tensor.dtype) return true;
  PyErr_Format(PyExc_TypeError,
               PyDataType_REFCHK(given->descr) ? "%s holds Python objects (type %S)"
                                               : "%s has type %S, whose elements have no bytes",
               name, given->descr);
  return false;
}

bool has_type_of_data(const call *c, const operand *other) {
  strew_dtype dtype = c->data.tensor.dtype;
  return other->tensor.dtype == dtype &&
         (!strew_is_opaque(dtype) || PyArray_EquivTypes(other->descr, c->data.descr));
}

static bool check_out(const call *c, const char *name, const operand *out) {
  if (!out->writable) {
    PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    return false;
  }
  if (out == &c->data || has_type_of_data(c, out)) return true;
  if (c->options.words && PyArray_CanCastTypeTo(out->descr, c->data.descr, NPY_EQUIV_CASTING)) {
    return true;
  }
  PyErr_Format(PyExc_ValueError, "%s has type %S, but the result has type %S", name, out->descr,
               c->data.descr);
  return false;
}

static bool load_index(call *c, PyObject *object, const char *name, role use, operand *result) {
  const strew_plan *plan = plan_of(object);
  if (plan) {
    start_operand(result, NULL, 0, 0, name);
    result->tensor = *strew_plan_index(plan);
    return true;
  }
  if (!load_memory(c, object, name, use, result)) return false;
  char kind = result->descr->kind;
  if (use == ROLE_SUBSCRIPT && (kind == 'O' || kind == 'S' || kind == 'U')) {
    PyErr_Format(PyExc_IndexError,
                 "a subscript holds only integers, slices, '...', None, and integer or boolean "
                 "arrays, not %.60R",
                 object);
    return false;
  }
  if (!check_elements(name, result)) return false;
  /* The core would refuse this too, but knows only the type's width. */
  if (strew_is_opaque(result->tensor.dtype)) {
    PyErr_Format(PyExc_TypeError, "%s must have an integer type, not %S", name, result->descr);
    return false;
  }
  return !strew_is_swapped(&result->byte_order) ||
         copy_operand(c, name, result, result->tensor.dtype, result->descr);
}

bool load_operand(call *c, PyObject *object, const char *name, role use, operand *result) {
  if (use == ROLE_INDEX || use == ROLE_SUBSCRIPT) {
    if (!load_index(c, object, name, use, result)) return false;
    c->work *= element_count(&result->tensor) + 1;
    return true;
  }
  if (!load_memory(c, object, name, use, result)) return false;
  if (use == ROLE_VALUES) return true;
  return check_elements(name, result) && (use == ROLE_DATA || check_out(c, name, result));
}

bool load_argument(call *c, slot argument, role use, operand *result) {
  return load_operand(c, c->args[argument], parameter_name(c->form, argument), use, result);
}

/* ---- Copies ---- */

PyObject *copy_operand(call *c, const char *name, operand *given, strew_dtype dtype,
                       PyArray_Descr *descr) {
  int64_t full_shape[STREW_MAX_RANK];
  cut_broadcast_axes(given, full_shape);
  strew_tensor like = given->tensor;
  like.dtype = dtype;
  PyObject *array = hold(&c->held, new_array(descr, &like));
  if (!array) return NULL;
  void *memory = PyArray_DATA((PyArrayObject *)array);
  release_gil_if_large(c, element_count(&like));
  strew_status status = strew_convert(name, &given->tensor, &given->byte_order, dtype, memory);
  reacquire_gil(c);
  if (!check_status(status) || !describe_array(&c->held, array, name, given)) return NULL;
  given->tensor.dtype = dtype; /* Without ml_dtypes, NumPy takes bfloat16 for a record. */
  restore_broadcast_axes(given, full_shape);
  return array;
}

bool download(call *c, const char *name, operand *given, PyObject **gpu_adapter) {
  *gpu_adapter = NULL;
  if (is_on_cpu(given)) return true;
  if (!add_missing_adapter(c, name, given)) return false;
  *gpu_adapter = given->adapter;
  if (!given->adapter) {
    PyErr_Format(PyExc_TypeError, "%s is on a GPU, and must have the data's type already", name);
    return false;
  }
  int64_t full_shape[STREW_MAX_RANK];
  cut_broadcast_axes(given, full_shape);
  PyObject *arguments = Py_BuildValue("(N)", integer_tuple(given->tensor.rank, given->shape));
  PyObject *copy = hold(&c->held, call_method(given->adapter, "download", arguments));
  if (!describe_exported(&c->held, copy, name, given)) return false;
  restore_broadcast_axes(given, full_shape);
  return true;
}

bool upload(call *c, const char *name, PyObject *adapter, PyObject *array, const int64_t *shape,
            operand *result) {
  PyObject *lengths = integer_tuple(PyArray_NDIM((PyArrayObject *)array), shape);
  PyObject *tensor =
      hold(&c->held, call_method(adapter, "upload", Py_BuildValue("ON", array, lengths)));
  return tensor && load_through_adapter(c, tensor, name, ROLE_VALUES, result);
}
