#include "flatten.h"

#include "load.h"
#include "ndarray.h"
#include "steps.h"
#include "values.h"

/* An operand as one axis. The tensor points to the two numbers. */
typedef struct line {
  strew_tensor tensor;
  int64_t length, stride;
} line;

/* Returns false, with no error, if no view is flat. The line then has the right length, but only
 * repeats the first element. */
static bool flatten(const operand *given, line *flat) {
  bool has_view = has_flat_stride(given, &flat->stride);
  if (!has_view) flat->stride = 0;
  flat->length = element_count(&given->tensor) > 0;
  for (int d = 0; d < given->tensor.rank; d++) flat->length *= given->shape[d];
  flat->tensor = given->tensor;
  flat->tensor.rank = 1;
  flat->tensor.shape = &flat->length;
  flat->tensor.strides = &flat->stride;
  return has_view;
}

static bool same_shape(const strew_tensor *a, const strew_tensor *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t));
}

typedef struct flat_call {
  bool writes, broadcast;
  strew_reduce reduce;
  line data;
  operand index, values;
} flat_call;

static strew_status run_on_line(const call *c, const flat_call *f, const strew_tensor *out) {
  const strew_tensor *data = &f->data.tensor, *index = &f->index.tensor;
  if (!f->writes) {
    read_fn *read = f->broadcast ? strew_take_along_axis : strew_gather;
    return read(c->context, out, data, index, 0, &c->options.base);
  }
  write_fn *write = f->broadcast ? strew_put_along_axis : strew_scatter;
  return write(c->context, out, data, index, &f->values.tensor, 0, f->reduce, &c->options.base);
}

/* ---- An array with no flat view is addressed by coordinates instead ---- */

static bool check_shapes(call *c, const flat_call *f) {
  strew_shape unused;
  c->options.result_shape = &unused;
  strew_status status = run_on_line(c, f, NULL);
  c->options.result_shape = c->mode.result_shape;
  return check_status(status);
}

static void *given_memory(void *user, const strew_tensor *Py_UNUSED(result)) { return user; }

/* Fills one row of `count` coordinates for each axis. A dropped index gets -1 in the first row. */
static strew_status find_coordinates(const call *c, const flat_call *f, int64_t count,
                                     int64_t *rows) {
  strew_options options = {.bounds = c->options.base.bounds,
                           .forbid_negative = c->options.base.forbid_negative,
                           .new_result = given_memory,
                           .new_result_user = rows};
  strew_status status = strew_find_positions(&f->index.tensor, NULL,
                                             (strew_indexed_axis){0, f->data.length}, &options);
  for (int d = c->data.tensor.rank - 1; !status && d > 0; d--) {
    int64_t length = c->data.shape[d], *row = rows + d * count;
    for (int64_t i = 0; i < count; i++) {
      int64_t position = rows[i];
      row[i] = position < 0 ? 0 : position % length;
      rows[i] = position < 0 ? -1 : position / length;
    }
  }
  return status;
}

/* The coordinates have a row for each axis of the data, and lie on the index's device. */
static bool load_coordinates(call *c, flat_call *f, operand *coordinates) {
  if (f->index.tensor.dtype == STREW_PLAN) {
    PyErr_SetString(PyExc_TypeError,
                    "with axis=None, a Plan needs an arr and an out that have flat views");
    return false;
  }
  PyObject *gpu_adapter;
  if (!download(c, "indices", &f->index, &gpu_adapter)) return false;
  const int64_t shape[] = {c->data.tensor.rank, f->index.tensor.rank ? f->index.shape[0] : 1};
  strew_tensor like = {.dtype = STREW_INT64, .rank = 2, .shape = shape};
  PyObject *array = hold(&c->held, new_array(numpy_descr(STREW_INT64), &like));
  if (!array || !describe_array(&c->held, array, "indices", coordinates)) return false;
  release_gil_if_large(c, element_count(&like));
  strew_status status = find_coordinates(c, f, shape[1], coordinates->tensor.data);
  reacquire_gil(c);
  return check_status(status) &&
         (!gpu_adapter || upload(c, "indices", gpu_adapter, array, shape, coordinates));
}

static PyObject *run_by_coordinates(call *c, flat_call *f) {
  operand coordinates;
  if (!check_shapes(c, f) || !load_coordinates(c, f, &coordinates)) return NULL;
  int rank = c->data.tensor.rank;
  strew_tensor rows[STREW_MAX_RANK];
  const strew_tensor *indices[STREW_MAX_RANK];
  for (int d = 0; d < rank; d++) {
    rows[d] = coordinates.tensor;
    rows[d].rank = f->index.tensor.rank;
    rows[d].shape++;
    rows[d].strides++;
    if (coordinates.shape[1] > 0) rows[d].data = (char *)rows[d].data + d * coordinates.strides[0];
    indices[d] = &rows[d];
  }
  if (f->writes && !f->broadcast) crop_values(&f->values, &f->index.tensor);
  strew_options *options = &c->options.base;
  options->bounds = STREW_BOUNDS_DROP;
  options->forbid_negative = true;
  if (!enter_core(c)) return NULL;
  const strew_tensor *out = out_tensor(c), *data = &c->data.tensor;
  return leave_core(c, f->writes ? strew_index_put(c->context, out, data, indices, rank,
                                                   &f->values.tensor, f->reduce, options)
                                 : strew_index_get(c->context, out, data, indices, rank, options));
}

PyObject *run_flattened(call *c, bool broadcast) {
  flat_call f;
  f.writes = c->args[ARG_VALUES] != NULL;
  f.broadcast = broadcast;
  f.reduce = STREW_ASSIGN;
  /* Only a write's `out` has the shape of the data. */
  bool flattens_out = f.writes && c->out;
  if (flattens_out && !same_shape(&c->data.tensor, &c->out->tensor)) {
    return PyErr_Format(PyExc_ValueError, "out must have the shape of arr");
  }
  if (!read_reduction(c, &f.reduce) || !load_argument(c, ARG_INDEX, ROLE_INDEX, &f.index) ||
      (f.writes && !load_values(c, broadcast ? NULL : &f.index.tensor, &f.values))) {
    return NULL;
  }
  line out;
  if (!flatten(&c->data, &f.data) || (flattens_out && !flatten(c->out, &out))) {
    return run_by_coordinates(c, &f);
  }
  if (f.writes) c->result_like = &c->data.tensor;
  if (!enter_core(c)) return NULL;
  return leave_core(c, run_on_line(c, &f, flattens_out ? &out.tensor : out_tensor(c)));
}
