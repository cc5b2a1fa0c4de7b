/* The drop-in's commonest calls on the CPU, run with no Python. They follow strew.torch._jobs and
 * _embeddings, which serve every other call. Nothing here needs the GIL or sets a Python error. */
#ifndef STREW_BINDING_TORCH_KERNELS_H
#define STREW_BINDING_TORCH_KERNELS_H

#include "common.h"
#include "torch_abi.h"

/* What one entry of an index addresses. strew.torch._gate has the same list. */
typedef enum unit { UNIT_ELEMENT, UNIT_SLICE, UNIT_SUBSCRIPT, UNIT_TOKEN, UNIT_BAGGED_TOKEN } unit;

/* Where the result goes. strew.torch._gate has the same list. */
typedef enum form { FORM_NEW, FORM_CLONE, FORM_IN_PLACE, FORM_OUT } form;

/* One overload of an operator. Its first argument is the data, or an embedding's gradient. */
typedef struct overload {
  int unit, form;
  char reduce[8]; /* An argument may override it. It is empty for a read. */
  int races;      /* PyTorch's threads share the colliding updates of a large call. */
  int argument_count;
  struct {
    int index, values, reduce, include_self, alpha, accumulate;
  } at; /* These are positions among the arguments, or 0 for none. */
} overload;

/* The reduction's name, which is PyTorch's if an argument gives it. */
const char *reduction_name(const overload *op, const torch_value *arguments);

/* Whether the call multiplies its values by something before it adds them. */
bool has_factor(const overload *op, const torch_value *arguments);

/* The form is not FORM_CLONE. Returns false, with nothing changed, for a call that is unusual,
 * invalid or short of memory. */
bool run_torch_kernel(const overload *op, torch_values *stack);

#endif
