/* What the binding's files share. A function that returns false or NULL has set a Python error. */
#ifndef STREW_BINDING_H
#define STREW_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL strew_numpy_api
#ifndef STREW_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "api/frontend.h"
#include "core/dtype.h"

/* Python's method tables hold functions of several types under one. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- arguments.c ---- */

/* What an argument does, whatever each function calls it. */
typedef enum slot {
  ARG_DATA,
  ARG_INDEX,
  ARG_SOURCE_INDEX,
  ARG_VALUES,
  ARG_AXIS, /* also batch_dims */
  ARG_REDUCE,
  ARG_INCLUDE_SELF,
  ARG_OUT,
  ARG_BOUNDS,
  ARG_ALLOW_NEGATIVE,
  ARG_ORDER,
  ARG_FILL,
  ARG_BROADCAST,
  ARG_SIZE,
  ARG_RETURN_ARG,
  ARG_UFUNC,
  ARG_COUNT
} slot;

typedef struct signature {
  const char *function;
  int required;
  int positional;
  struct {
    const char *name; /* NULL after the last */
    slot slot;
  } parameters[ARG_COUNT];
  PyObject *keywords[ARG_COUNT]; /* the names, interned */
} signature;

bool intern_keywords(signature *form);
/* `bound` gets borrowed references by slot, and NULL for what was not given. */
bool bind_arguments(const signature *form, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **bound);
PyObject *arguments_by_name(const signature *form, PyObject *const *bound);
const char *parameter_name(const signature *form, slot wanted);

/* Each leaves its result alone if `object` is NULL. */
bool read_flag(PyObject *object, bool *flag);
bool read_integer(PyObject *object, const char *name, int64_t *value); /* saturates */
bool read_size(PyObject *object, int64_t *size);
bool read_reduce(PyObject *object, strew_reduce *reduce);
bool read_options(PyObject *const *bound, strew_options *options);

/* ---- operand.c, dlpack.c ---- */

/* A tensor with its own copy of the shape, which another thread could change. It points into
 * itself, and owns no reference: the call holds those. */
typedef struct operand {
  strew_tensor tensor;
  PyArray_Descr *descr; /* NULL for a plan or a Python number */
  PyObject *library;    /* a strew._libraries.Tensor, or NULL for NumPy */
  bool writable;
  int64_t shape[STREW_MAX_RANK];
  int64_t strides[STREW_MAX_RANK];
  int64_t number; /* the bits of a Python number */
} operand;

typedef struct call call;

/* Mirrored by strew._inputs.Role. */
typedef enum role { ROLE_DATA, ROLE_OUT, ROLE_INDEX, ROLE_SUBSCRIPT, ROLE_VALUES, ROLE_FILL } role;

bool load_operand(call *c, PyObject *object, const char *name, role use, operand *result);
bool load_argument(call *c, slot argument, role use, operand *result);
/* `source` is a NumPy array in native byte order, or a DLPack capsule. */
bool describe_source(PyObject *source, const char *name, operand *result);
bool describe_capsule(PyObject *capsule, const char *name, operand *result);
bool start_operand(operand *result, void *data, strew_dtype dtype, int rank, const char *name);
void set_index(operand *result, int64_t value);
strew_dtype opaque_dtype(int64_t bytes); /* 0 if no element has that width */
double element_count(const strew_tensor *tensor);
bool is_byte_swapped(PyObject *object);
/* Whether row-major order visits the elements at one constant stride. */
bool has_flat_stride(const operand *source, int64_t *stride);
bool is_contiguous(const operand *source);

/* ---- call.c ---- */

/* What the private wrappers ask of the calls made inside them. */
typedef struct call_mode {
  strew_probe *probe;
  bool on_host;   /* use the host's threads, and take bare DLPack capsules */
  bool fresh_out; /* nobody sees `out` if the call fails */
  void *stream;
} call_mode;

extern _Thread_local call_mode current_mode;

struct call {
  const signature *form;
  PyObject *args[ARG_COUNT];
  call_mode mode;
  strew_options options;
  strew_context *context;
  const strew_tensor *given_out;   /* what the core gets as `out` */
  bool fills_out;                  /* `out` is handed over as a new result */
  const strew_tensor *result_like; /* the shape of a new result, if not the core's */
  double work;                     /* an upper bound on the elements touched */
  PyThreadState *released;
  PyObject *results[2];
  int result_count;
  int held_count;
  PyObject *held[STREW_MAX_RANK + 16];
  operand data, out, fill;
};

/* Binds nothing: `form` and `args` are set already. Loads the options, `data`, `out` and `fill`,
 * then runs `body`. */
PyObject *run_call(call *c, PyObject *(*body)(call *c));
/* Takes over a reference until the call ends, and passes NULL through. */
PyObject *hold(call *c, PyObject *object);
/* These two surround the call into the core. */
bool enter_core(call *c);
PyObject *leave_core(call *c, strew_status status);
void release_gil_if_large(call *c, double elements);
/* Hands the whole call to a function of strew._detours. Takes over `detail`. */
PyObject *take_detour(call *c, const char *detour, PyObject *detail);
PyObject *get_attribute(PyObject *object, const char *name);
/* Each takes over the tuple `arguments`, which is NULL if building it failed. A helper runs in the
 * default float mode. */
PyObject *call_method(PyObject *object, const char *name, PyObject *arguments);
PyObject *call_helper(const char *module, const char *function, PyObject *arguments);
bool check_status(strew_status status);

/* ---- result.c ---- */

bool prepare_results(void);
void *new_result(void *user, const strew_tensor *result);
PyObject *shape_tuple(const strew_tensor *tensor);

/* ---- subscript.c ---- */

typedef struct subscript {
  bool whole; /* the window is all of the data */
  strew_window window;
  int64_t count;
  const strew_tensor *entries[2 * STREW_MAX_RANK];
  operand indices[STREW_MAX_RANK];
} subscript;

bool load_subscript(call *c, subscript *result);

/* ---- The module's parts ---- */

bool add_functions(PyObject *module);
bool add_plan_type(PyObject *module);
const strew_plan *plan_of(PyObject *object); /* NULL, with no error, for anything else */
bool create_host_context(strew_context **context);

extern PyMethodDef dlpack_methods[], host_methods[], probe_methods[], result_methods[];

#endif
