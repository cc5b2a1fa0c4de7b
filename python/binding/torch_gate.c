/* A gate runs without the GIL. PyTorch's exceptions unwind through it, so it must own nothing. */
#include "torch_gate.h"

#include <stdatomic.h>

#include "torch_choice.h"
#include "torch_stack.h"

typedef struct gate {
  const void *definition; /* This tells the operator. */
  overload op;
  torch_kernel original, in_python;
  _Atomic int64_t *counts; /* These are the calls that it has run, and those left to PyTorch. */
  double small_elements;   /* Python is not worth its time for fewer. */
} gate;

enum { MAX_GATES = 64 };

typedef struct gates {
  int count;
  gate items[MAX_GATES];
} gates;

static gates on_cpu, on_gpu;

static gate *find_gate(gates *all, const torch_operator *op) {
  gate *g = all->items;
  while (g < all->items + all->count && g->definition != op->definition) g++;
  return g;
}

static void route(gates *all, const torch_operator *op, uint64_t keys, torch_values *stack) {
  const gate *g = find_gate(all, op);
  const torch_value *arguments = stack->end - g->op.argument_count;
  const bool is_cpu = all == &on_cpu, clones = g->op.form == FORM_CLONE;
  const bool suits = suits_strew(&g->op, is_cpu, arguments);
  if (suits && is_cpu && !clones && run_torch_kernel(&g->op, stack)) {
    atomic_fetch_add_explicit(&g->counts[0], 1, memory_order_relaxed);
  } else if (!suits || skips_python(&g->op, is_cpu, g->small_elements, arguments)) {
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
                        &in_python, &counts, &g.op.unit, &reduce, &g.op.races, &g.op.form,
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
