#include "torch_choice.h"

#include "operand.h"
#include "torch_stack.h"

/* From this many elements on, index_put and index_copy share colliding updates between threads. */
static const double SERIAL_ELEMENTS = 3000;

/* ---- The size of a call ---- */

static double product(const strew_tensor *of, int64_t begin, int64_t end) {
  double result = 1;
  for (int64_t d = begin; d < end && d < of->rank; d++) result *= (double)of->shape[d];
  return result;
}

typedef struct extent {
  double batches, indices, row; /* These elements lie before, on and after the indexed axes. */
  bool has_one_axis; /* PyTorch walks an index of several in the order of its operands' strides. */
  bool has_mask;
} extent;

static double elements_of(const extent *size) { return size->batches * size->indices * size->row; }

/* A mask counts as if it were all true. */
static extent extent_of_subscript(const strew_tensor *data, const torch_values *entries) {
  extent found = {1, 1, 1, true, false};
  double lengths[STREW_MAX_RANK]; /* This is the indices' common shape, from its last axis. */
  int64_t rank = 0, axis = 0;
  for (const torch_value *entry = entries->begin; entry < entries->end; entry++, axis++) {
    stack_tensor given;
    if (!read_stack_shape(entry, &given)) {
      found.batches *= product(data, axis, axis + 1);
      continue;
    }
    const strew_tensor index = given.tensor;
    bool is_mask = index.dtype == STREW_BOOL || index.dtype == STREW_UINT8;
    if (is_mask && index.rank > 0) axis += index.rank - 1;
    found.has_mask |= is_mask;
    for (int64_t d = 0; d < (is_mask ? 1 : index.rank) && d < STREW_MAX_RANK; d++) {
      double length = is_mask ? element_count(&index) : (double)index.shape[index.rank - 1 - d];
      if (d == rank) lengths[rank++] = 0;
      if (length > lengths[d]) lengths[d] = length;
    }
  }
  for (int64_t d = 0; d < rank; d++) found.indices *= lengths[d];
  found.row = product(data, axis, data->rank);
  found.has_one_axis = rank <= 1;
  return found;
}

/* The result for an invalid call does not matter, since strew leaves that to PyTorch too. */
static extent extent_of(const overload *op, const strew_tensor *data,
                        const torch_value *arguments) {
  const torch_value *given = &arguments[op->at.index];
  if (op->unit == UNIT_SUBSCRIPT) return extent_of_subscript(data, &given->list->items);
  stack_tensor index;
  extent found = {1, 0, 1, true, false};
  if (read_stack_shape(given, &index)) found.indices = element_count(&index.tensor);
  if (data->rank == 0) return found;
  if (op->unit == UNIT_TOKEN || op->unit == UNIT_BAGGED_TOKEN) {
    found.row = (double)data->shape[data->rank - 1];
    return found;
  }
  int64_t axis = arguments[1].integer + (arguments[1].integer < 0 ? data->rank : 0);
  if (axis < 0 || axis >= data->rank) return found;
  const strew_tensor *spanned = op->unit == UNIT_ELEMENT ? &index.tensor : data;
  if (op->unit == UNIT_ELEMENT) found.indices = product(spanned, axis, axis + 1);
  found.batches = product(spanned, 0, axis);
  found.row = product(spanned, axis + 1, spanned->rank);
  return found;
}

/* ---- Whether PyTorch's kernel is certain to give strew's bits ---- */

static bool is_named(const char *reduce, const char *name) { return strcmp(reduce, name) == 0; }

static bool has_one_value(const overload *op, const torch_value *arguments) {
  stack_tensor values;
  return !op->at.values || (read_stack_shape(&arguments[op->at.values], &values) &&
                            element_count(&values.tensor) == 1);
}

static bool agrees(const overload *op, bool is_cpu, strew_dtype dtype, const extent *size,
                   const torch_value *arguments) {
  if (!op->reduce[0] || !dtype) return true;
  bool in_order =
      is_cpu && (!op->races || (elements_of(size) < SERIAL_ELEMENTS && size->has_one_axis));
  const char *reduce = reduction_name(op, arguments);
  if (is_named(reduce, "assign")) return in_order || has_one_value(op, arguments);
  if (strew_has_kind(dtype, STREW_KINDS_EXACT)) return !is_named(reduce, "mean");
  /* It rounds halves at each step, starts from an identity, has -0 equal to +0, and may fuse a
   * multiplication with the addition. */
  return in_order && (dtype == STREW_FLOAT32 || dtype == STREW_FLOAT64) &&
         (!op->at.include_self || arguments[op->at.include_self].flag) &&
         !has_factor(op, arguments) && op->unit != UNIT_BAGGED_TOKEN &&
         (is_named(reduce, "add") || is_named(reduce, "sum") || is_named(reduce, "multiply") ||
          is_named(reduce, "prod"));
}

/* ---- Where PyTorch's CPU kernel is as fast. bench/drop_in.py has examples of each. ---- */

enum {
  THREADED_ELEMENTS = 32 << 10,    /* PyTorch starts to use threads here. */
  FEW_SCALARS = 200 << 10,         /* strew starts later, and has caught up here. */
  FEW_CHECKED_SCALARS = 512 << 10, /* It needs longer if it must guard against as many indices. */
  LINE_BYTES = 64,
  LONG_ROW_BYTES = 256,
  CORE_BYTES = 256 << 10, /* A core's own cache keeps a target of this size. */
  CACHED_BYTES = 16 << 20 /* strew gains on a larger result by not caching it. */
};

static bool is_pytorch_as_fast(const overload *op, const strew_tensor *data, const extent *size,
                               const torch_value *arguments) {
  if (op->unit == UNIT_TOKEN || op->unit == UNIT_BAGGED_TOKEN || size->has_mask) return false;
  const stack_layout layout = layout_on_stack(&arguments[0]);
  const stack_layout index = layout_on_stack(&arguments[op->at.index]);
  const double bytes = (double)strew_dtype_bytes(data->dtype), row_bytes = size->row * bytes;
  const bool reads = !op->reduce[0];
  /* strew follows the layout of the data, and so reads such an index across its rows. */
  if (!layout.is_row_major) {
    return op->unit == UNIT_ELEMENT && !reads && index.is_row_major && !index.is_broadcast;
  }
  /* PyTorch's subscripts, and its index_reduce, are slow on scalars. */
  if (size->batches > 1) {
    bool is_slow = op->unit == UNIT_SUBSCRIPT || (op->unit == UNIT_SLICE && op->at.include_self);
    bool checks_each = op->unit == UNIT_ELEMENT && !reads && !index.is_broadcast;
    return size->row == 1 && !is_slow &&
           elements_of(size) < (checks_each ? FEW_CHECKED_SCALARS : FEW_SCALARS);
  }
  /* Both copy each long row with one call. */
  if (reads) {
    bool copies_rows = op->unit == UNIT_SLICE || (index.is_broadcast && layout.is_packed);
    return copies_rows && row_bytes >= LONG_ROW_BYTES && elements_of(size) * bytes < CACHED_BYTES;
  }
  /* strew checks the index before it writes, which costs much beside assigning a short row. */
  return is_named(reduction_name(op, arguments), "assign") && row_bytes < LINE_BYTES &&
         (has_one_value(op, arguments) || element_count(data) * bytes > CORE_BYTES);
}

/* ---- The choice ---- */

/* PyTorch lays the result of `x[i]` out like its operands, and strew's is contiguous. */
static bool has_permuted_result(const overload *op, const torch_value *arguments) {
  if (op->unit != UNIT_SUBSCRIPT || op->reduce[0]) return false;
  const torch_values *entries = &arguments[1].list->items;
  for (const torch_value *entry = entries->begin; entry < entries->end; entry++) {
    stack_tensor index;
    bool is_array = read_stack_shape(entry, &index) && index.tensor.dtype != STREW_BOOL;
    if (is_array && !layout_on_stack(entry).is_row_major) return true;
  }
  return !layout_on_stack(&arguments[0]).is_row_major;
}

bool suits_strew(const overload *op, bool is_cpu, const torch_value *arguments) {
  stack_tensor data;
  if (has_permuted_result(op, arguments) || !read_stack_shape(&arguments[0], &data)) return false;
  if (!is_cpu || !data.tensor.dtype || data.tensor.rank == 0) return true;
  const extent size = extent_of(op, &data.tensor, arguments);
  return elements_of(&size) < THREADED_ELEMENTS ||
         !is_pytorch_as_fast(op, &data.tensor, &size, arguments) ||
         !agrees(op, is_cpu, data.tensor.dtype, &size, arguments);
}

bool skips_python(const overload *op, bool is_cpu, double small_elements,
                  const torch_value *arguments) {
  stack_tensor data;
  if (!read_stack_shape(&arguments[0], &data)) return true;
  const extent size = extent_of(op, &data.tensor, arguments);
  if (elements_of(&size) >= small_elements) return false;
  if (is_cpu && op->form == FORM_CLONE) return true; /* It comes back to be done in place. */
  return agrees(op, is_cpu, data.tensor.dtype, &size, arguments);
}
