/* A gate runs without the GIL. PyTorch's exceptions unwind through it, so it must own nothing. */
#include "torch_gate.h"

#include <stdatomic.h>

#include "torch_abi.h"

/* From this many elements on, index_put and index_copy share colliding updates between threads. */
static const double SERIAL_ELEMENTS = 3000;

/* These belong to PyTorch's stable C ABI. None fails for a dense tensor. */
static struct {
  int32_t (*is_defined)(const torch_value *tensor, bool *answer);
  int32_t (*dtype)(const torch_value *tensor, int32_t *dtype);
  int32_t (*rank)(const torch_value *tensor, int64_t *rank);
  int32_t (*shape)(const torch_value *tensor, const int64_t **shape);
} abi;

/* What one entry of an index addresses. strew.torch._gate has the same list. */
typedef enum unit { UNIT_ELEMENT, UNIT_SLICE, UNIT_ROW, UNIT_SUBSCRIPT } unit;

typedef struct gate {
  const void *definition; /* This tells the operator. */
  torch_kernel original, replacement;
  _Atomic int64_t *passed; /* It counts the calls that go to the original. */
  int unit;
  double index_cost, limit; /* A call is small if its elements and indices cost less than this. */
  char reduce[8];           /* An argument may override it. It is empty if order cannot matter. */
  int races;
  int argument_count;
  struct {
    int index, reduce, include_self, alpha, accumulate, values;
  } at; /* These are positions among the arguments, or 0 for none. */
} gate;

enum { MAX_GATES = 64 };

typedef struct gates {
  int count;
  gate items[MAX_GATES];
} gates;

static gates on_cpu, on_gpu;

/* ---- The size of a call ---- */

typedef struct tensor {
  int32_t dtype;
  int64_t rank;
  const int64_t *shape;
} tensor;

/* Returns false for None, and for a tensor that stands for None. */
static bool read_tensor(const torch_value *value, tensor *result) {
  bool is_defined = false;
  return value->tag == TORCH_TAG_TENSOR && abi.is_defined(value, &is_defined) == 0 && is_defined &&
         abi.dtype(value, &result->dtype) == 0 && abi.rank(value, &result->rank) == 0 &&
         abi.shape(value, &result->shape) == 0;
}

static double product(const tensor *of, int64_t begin, int64_t end) {
  double result = 1;
  for (int64_t d = begin; d < end && d < of->rank; d++) result *= (double)of->shape[d];
  return result;
}

static double element_count(const tensor *of) { return product(of, 0, of->rank); }

typedef struct extent {
  double indices, width;
  bool has_one_axis; /* PyTorch walks an index of several in the order of its operands' strides. */
} extent;

/* A mask counts as if it were all true. */
static extent extent_of_subscript(const tensor *data, const torch_values *entries) {
  extent found = {1, 1, true};
  double lengths[STREW_MAX_RANK]; /* This is the indices' common shape, from its last axis. */
  int64_t rank = 0, axis = 0;
  for (const torch_value *entry = entries->begin; entry < entries->end; entry++, axis++) {
    tensor index;
    if (!read_tensor(entry, &index)) {
      found.width *= product(data, axis, axis + 1);
      continue;
    }
    bool is_mask = index.dtype == TORCH_BOOL || index.dtype == TORCH_UINT8;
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
static extent extent_of(const gate *g, const tensor *data, const torch_value *arguments) {
  const torch_value *given = &arguments[g->at.index];
  if (g->unit == UNIT_SUBSCRIPT) return extent_of_subscript(data, &given->list->items);
  tensor index;
  extent found = {read_tensor(given, &index) ? element_count(&index) : 0, 1, true};
  if (g->unit == UNIT_ELEMENT || data->rank == 0) return found;
  if (g->unit == UNIT_ROW) {
    found.width = (double)data->shape[data->rank - 1];
  } else {
    int64_t axis = arguments[1].integer + (arguments[1].integer < 0 ? data->rank : 0);
    if (axis < 0 || axis >= data->rank) return found;
    found.width = product(data, 0, axis) * product(data, axis + 1, data->rank);
  }
  return found;
}

/* ---- Whether PyTorch's kernel is certain to give strew's bits ---- */

static bool is_named(const char *reduce, const char *name) { return strcmp(reduce, name) == 0; }

static bool assigns_one_value(const gate *g, const torch_value *arguments) {
  tensor values;
  return g->at.values && !arguments[g->at.accumulate].flag &&
         read_tensor(&arguments[g->at.values], &values) && element_count(&values) == 1;
}

static bool agrees(const gate *g, int32_t dtype, bool in_order, const torch_value *arguments) {
  if (!g->reduce[0] || assigns_one_value(g, arguments)) return true;
  const char *reduce = g->at.reduce ? arguments[g->at.reduce].string->text : g->reduce;
  if (g->at.accumulate && arguments[g->at.accumulate].flag) reduce = "add";
  if (is_named(reduce, "assign")) return in_order;
  if (dtype <= TORCH_INT64 || dtype == TORCH_BOOL) return !is_named(reduce, "mean");
  /* It rounds halves at each step, starts from an identity, and has -0 equal to +0. */
  if (!in_order || (dtype != TORCH_FLOAT32 && dtype != TORCH_FLOAT64)) return false;
  if (g->at.include_self && !arguments[g->at.include_self].flag) return false;
  /* It may fuse a multiplication with the addition. The axis shows the tag of an integer. */
  const torch_value *alpha = &arguments[g->at.alpha];
  if (g->at.alpha && (alpha->tag != arguments[1].tag || alpha->integer != 1)) return false;
  return is_named(reduce, "add") || is_named(reduce, "sum") || is_named(reduce, "multiply") ||
         is_named(reduce, "prod");
}

/* ---- Routing ---- */

static bool passes(const gate *g, bool is_cpu, const torch_value *arguments) {
  tensor data;
  if (!read_tensor(&arguments[0], &data)) return true;
  extent size = extent_of(g, &data, arguments);
  if (size.indices * (size.width + g->index_cost) >= g->limit) return false;
  bool is_serial = size.indices * size.width < SERIAL_ELEMENTS && size.has_one_axis;
  return agrees(g, data.dtype, is_cpu && (is_serial || !g->races), arguments);
}

static gate *find_gate(gates *all, const torch_operator *op) {
  gate *g = all->items;
  while (g < all->items + all->count && g->definition != op->definition) g++;
  return g;
}

static void route(gates *all, const torch_operator *op, uint64_t keys, torch_values *stack) {
  const gate *g = find_gate(all, op);
  const torch_kernel *next = &g->replacement;
  if (passes(g, all == &on_cpu, stack->end - g->argument_count)) {
    atomic_fetch_add_explicit(g->passed, 1, memory_order_relaxed);
    next = &g->original;
  }
  next->run(next->functor, op, keys, stack);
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
  unsigned long long functions[4], passed;
  static_assert(sizeof functions == sizeof abi, "each function has one address");
  PyObject *handle, *original, *replacement;
  const char *reduce;
  int is_cpu;
  gate g = {0};
  if (!PyArg_ParseTuple(args, "(KKKK)p(OOO)K(ispdd)i(iiiiii)", &functions[0], &functions[1],
                        &functions[2], &functions[3], &is_cpu, &handle, &original, &replacement,
                        &passed, &g.unit, &reduce, &g.races, &g.index_cost, &g.limit,
                        &g.argument_count, &g.at.index, &g.at.reduce, &g.at.include_self,
                        &g.at.alpha, &g.at.accumulate, &g.at.values)) {
    return NULL;
  }
  const torch_operator *op = value_of(handle);
  gates *all = is_cpu ? &on_cpu : &on_gpu;
  gate *place = find_gate(all, op);
  if (place == all->items + MAX_GATES) return PyErr_Format(PyExc_ValueError, "too many gates");
  memcpy(&abi, functions, sizeof abi);
  memcpy((void *)&g.passed, &passed, sizeof passed);
  snprintf(g.reduce, sizeof g.reduce, "%s", reduce);
  g.definition = op->definition;
  g.original = *(const torch_kernel *)value_of(original);
  g.replacement = *(const torch_kernel *)value_of(replacement);
  *place = g;
  if (place == all->items + all->count) all->count++;
  return PyLong_FromUnsignedLongLong((uintptr_t)(is_cpu ? route_on_cpu : route_on_gpu));
}

PyMethodDef torch_gate_methods[] = {{"_set_torch_gate", set_torch_gate, METH_VARARGS, NULL}, {0}};
