/* The state of one call, from its bound arguments to its result. */
#ifndef STREW_BINDING_CALL_H
#define STREW_BINDING_CALL_H

#include "arguments.h"
#include "objects.h"
#include "operand.h"
#include "torch_cuda.h"

/* How a private wrapper wants a function to run. A public call has all zeros. */
typedef struct call_mode {
  strew_probe *dry_run;      /* The call reports to this probe, and returns None. */
  strew_shape *result_shape; /* The call only writes its result's shape here, and returns None. */
  /* The caller is a kernel below PyTorch's dispatcher, which has dealt with gradients, versions and
   * lazy negation. The call runs on PyTorch's threads. */
  bool is_torch_kernel;
  PyObject *allocate; /* If it is not NULL, allocate(shape, is_int64) makes each new tensor. */
} call_mode;

typedef struct call {
  const signature *form;
  PyObject *args[ARG_COUNT];
  call_mode mode;
  strew_private_options options;
  strew_context *context;
  torch_device torch_gpu; /* If the call enters it, it owns `context`. */
  operand data;
  /* Unless it is 0, this is the type of segment_reduce's `src`, and `data` has the result's. */
  strew_dtype src_dtype;
  const operand *out;              /* It is NULL, `data` or `other_out`. */
  const strew_tensor *result_like; /* If it is not NULL, a new result has this shape. */
  double work;                     /* This is an upper bound on the elements touched. */
  PyThreadState *released;
  PyObject *results[2];
  int result_count;
  operand other_out;
  char fill[STREW_MAX_ELEMENT_BYTES];
  references held;
} call;

/* Prepares all of a call but its arguments. end_call must follow, whatever happens. */
void begin_call(call *c, const signature *form, call_mode mode);
void end_call(call *c);

/* Releases the GIL, unless the work is on the CPU and too small to be worth that. */
void release_gil_if_large(call *c, double elements);
void reacquire_gil(call *c);

static inline const strew_tensor *out_tensor(const call *c) {
  return c->out ? &c->out->tensor : NULL;
}

#endif
