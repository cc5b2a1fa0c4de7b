/* A gate runs without the GIL. PyTorch's exceptions unwind through it, so it must own nothing. */
#include "torch_gate.h"

#include <stdatomic.h>

#include "operand.h"
#include "torch_kernels.h"
#include "torch_stack.h"

/* From this many elements on, index_put and index_copy share colliding updates between threads. */
static const double SERIAL_ELEMENTS = 3000;

typedef struct gate {
  const void *definition; /* This tells the operator. */
  overload op;
  torch_kernel original, in_python;
  _Atomic int64_t *counts; /* These are the calls that it has run, and those left to PyTorch. */
  int races;
  double small_elements; /* Python is not worth its time for fewer. */
} gate;

enum { MAX_GATES = 64 };

typedef struct gates {
  int count;
  gate items[MAX_GATES];
} gates;

static gates on_cpu, on_gpu;

/* ---- The size of a call ---- */

static double product(const strew_tensor *of, int64_t begin, int64_t end) {
  double result = 1;
  for (int64_t d = begin; d < end && d < of->rank; d++) result *= (double)of->shape[d];
  return result;
}

typedef struct extent {
  double indices, width;
  bool has_one_axis; /* PyTorch walks an index of several in the order of its operands' strides. */
} extent;

/* A mask counts as if it were all true. */
static extent extent_of_subscript(const strew_tensor *data, const torch_values *entries) {
  extent found = {1, 1, true};
  double lengths[STREW_MAX_RANK]; /* This is the indices' common shape, from its last axis. */
  int64_t rank = 0, axis = 0;
  for (const torch_value *entry = entries->begin; entry < entries->end; entry++, axis++) {
    stack_tensor given;
    if (!read_stack_shape(entry, &given)) {
      found.width *= product(data, axis, axis + 1);
      continue;
    }
    const strew_tensor index = given.tensor;
    bool is_mask = index.dtype == STREW_BOOL || index.dtype == STREW_UINT8;
    if (is_mask && index.rank > 0) axis += index.rank - 1;
    for (int64_t d = 0; d < (is_mask ? 1 : index.rank) && d < STREW_MAX_RANK; d++) {
      double length = is_mask ? element_count(&index) : (double)index.shape[index.rank - 1 - d];
      if (d == rank) lengths[rank++] = 0;
      if (length > lengths[d]) lengths[d] = length;
    }
  }
  for (int64_t d = 0; d < rank; d++) found.indices *= lengths[d];
  found.width *= product(data, axis, data->rank);
  found.has_one_axis = rank <= 1;
  return found;
}

/* The result for an invalid call does not matter, since strew leaves that to PyTorch too. */
static extent extent_of(const overload *op, const strew_tensor *data,
                        const torch_value *arguments) {
  const torch_value *given = &arguments[op->at.index];
  if (op->unit == UNIT_SUBSCRIPT) return extent_of_subscript(data, &given->list->items);
  stack_tensor index;
  extent found = {read_stack_shape(given, &index) ? element_count(&index.tensor) : 0, 1, true};
  if (op->unit == UNIT_ELEMENT || data->rank == 0) return found;
  if (op->unit == UNIT_SLICE) {
    int64_t axis = arguments[1].integer + (arguments[1].integer < 0 ? data->rank : 0);
    if (axis < 0 || axis >= data->rank) return found;
    found.width = product(data, 0, axis) * product(data, axis + 1, data->rank);
  } else {
    found.width = (double)data->shape[data->rank - 1];
  }
  return found;
}

/* ---- Whether PyTorch's kernel is certain to give strew's bits ---- */

static bool is_named(const char *reduce, const char *name) { return strcmp(reduce, name) == 0; }

static bool has_one_value(const overload *op, const torch_value *arguments) {
  stack_tensor values;
  return !op->at.values || (read_stack_shape(&arguments[op->at.values], &values) &&
                            element_count(&values.tensor) == 1);
}

static bool agrees(const overload *op, strew_dtype dtype, bool in_order,
                   const torch_value *arguments) {
  if (!op->reduce[0] || !dtype) return true;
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

/* ---- Routing ---- */

/* PyTorch lays the result of `x[i]` out like its operands, and strew's is contiguous. */
static bool has_permuted_result(const overload *op, const torch_value *arguments) {
  if (op->unit != UNIT_SUBSCRIPT || op->reduce[0]) return false;
  const torch_values *entries = &arguments[1].list->items;
  for (const torch_value *entry = entries->begin; entry < entries->end; entry++) {
    stack_tensor index;
    bool is_array = read_stack_shape(entry, &index) && index.tensor.dtype != STREW_BOOL;
    if (is_array && !is_row_major_on_stack(entry)) return true;
  }
  return !is_row_major_on_stack(&arguments[0]);
}

static bool skips_python(const gate *g, bool is_cpu, const torch_value *arguments) {
  stack_tensor data;
  if (!read_stack_shape(&arguments[0], &data)) return true;
  extent size = extent_of(&g->op, &data.tensor, arguments);
  double elements = size.indices * size.width;
  if (elements >= g->small_elements) return false;
  if (is_cpu && g->op.form == FORM_CLONE) return true; /* It comes back to be done in place. */
  bool in_order = is_cpu && (!g->races || (elements < SERIAL_ELEMENTS && size.has_one_axis));
  return agrees(&g->op, data.tensor.dtype, in_order, arguments);
}

static gate *find_gate(gates *all, const torch_operator *op) {
  gate *g = all->items;
  while (g < all->items + all->count && g->definition != op->definition) g++;
  return g;
}

static void route(gates *all, const torch_operator *op, uint64_t keys, torch_values *stack) {
  const gate *g = find_gate(all, op);
  const torch_value *arguments = stack->end - g->op.argument_count;
  const bool is_cpu = all == &on_cpu, clones = g->op.form == FORM_CLONE;
  const bool is_permuted = has_permuted_result(&g->op, arguments);
  if (is_cpu && !clones && !is_permuted && run_torch_kernel(&g->op, stack)) {
    atomic_fetch_add_explicit(&g->counts[0], 1, memory_order_relaxed);
  } else if (is_permuted || skips_python(g, is_cpu, arguments)) {
    atomic_fetch_add_explicit(&g->counts[1], !clones, memory_order_relaxed);
    g->original.run(g->original.functor, op, keys, stack);
  } else {
    g->in_python.run(g->in_python.functor, op, keys, stack);
  }
}

static void route_on_cpu(void *Py_UNUSED(functor), const torch_operator *op, uint64_t keys,
                         torch_values *stack) {
  route(&on_cpu, op, keys, stack);
}

static void route_on_gpu(void *Py_UNUSED(functor), const torch_operator *op, uint64_t keys,
                         torch_values *stack) {
  route(&on_gpu, op, keys, stack);
}

/* ---- Setting up ---- */

/* An object of pybind11 starts with the address of its C++ value. */
static const void *value_of(PyObject *object) { return *(const void **)(object + 1); }

static PyObject *set_torch_gate(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *addresses, *handle, *original, *in_python;
  unsigned long long counts;
  const char *reduce;
  int is_cpu;
  gate g = {0};
  if (!PyArg_ParseTuple(args, "Op(OOO)K(isp)idi(iiiiii)", &addresses, &is_cpu, &handle, &original,
                        &in_python, &counts, &g.op.unit, &reduce, &g.races, &g.op.form,
                        &g.small_elements, &g.op.argument_count, &g.op.at.index, &g.op.at.values,
                        &g.op.at.reduce, &g.op.at.include_self, &g.op.at.alpha,
                        &g.op.at.accumulate) ||
      !read_torch_stack_abi(addresses)) {
    return NULL;
  }
  const torch_operator *op = value_of(handle);
  gates *all = is_cpu ? &on_cpu : &on_gpu;
  gate *place = find_gate(all, op);
  if (place == all->items + MAX_GATES) return PyErr_Format(PyExc_ValueError, "too many gates");
  memcpy((void *)&g.counts, &counts, sizeof counts);
  snprintf(g.op.reduce, sizeof g.op.reduce, "%s", reduce);
  g.definition = op->definition;
  g.original = *(const torch_kernel *)value_of(original);
  g.in_python = *(const torch_kernel *)value_of(in_python);
  *place = g;
  if (place == all->items + all->count) all->count++;
  return PyLong_FromUnsignedLongLong((uintptr_t)(is_cpu ? route_on_cpu : route_on_gpu));
}

PyMethodDef torch_gate_methods[] = {{"_set_torch_gate", set_torch_gate, METH_VARARGS, NULL}, {0}};
