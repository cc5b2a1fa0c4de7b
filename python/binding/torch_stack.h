/* The arguments and the result of a kernel that PyTorch's dispatcher has called. Nothing here needs
 * the GIL, and only read_torch_stack_abi sets a Python error. */
#ifndef STREW_BINDING_TORCH_STACK_H
#define STREW_BINDING_TORCH_STACK_H

#include "common.h"
#include "torch_abi.h"

/* Takes the addresses that strew.torch._gate has found. */
bool read_torch_stack_abi(PyObject *addresses);

/* It points into itself, so it cannot be moved. */
typedef struct stack_tensor {
  strew_tensor tensor; /* Its type is 0 for one that strew leaves to PyTorch. */
  int32_t torch_dtype;
  const char *storage;
  int64_t strides[STREW_MAX_RANK];
} stack_tensor;

/* Reads only the type and shape. Returns false for None, and for a tensor that stands for None. */
bool read_stack_shape(const torch_value *value, stack_tensor *result);

/* Reads the rest too. Returns false as well for a CPU tensor that is empty or that strew cannot
 * describe. */
bool read_stack_tensor(const torch_value *value, bool is_written, stack_tensor *result);

typedef struct stack_layout {
  bool is_row_major; /* The axes lie in memory in their own order, broadcast ones aside. */
  bool is_packed;    /* They do so with no gaps, and none is broadcast. */
  bool is_broadcast;
} stack_layout;

/* What is not a tensor counts as packed. */
stack_layout layout_on_stack(const torch_value *value);

/* A new tensor on the CPU. All zeros but the type means that none has been made. */
typedef struct stack_result {
  int32_t torch_dtype;
  torch_value *handle;
} stack_result;

/* This is a strew_new_result_fn for a stack_result. It makes no empty tensor. */
void *new_stack_result(void *user, const strew_tensor *like);
void drop_stack_result(stack_result *result);

/* Replaces the arguments, of which the first is a tensor, by this tensor. It may be one of them. */
void return_from_kernel(torch_values *stack, int argument_count, const torch_value *result);

/* Asks for huge pages for a large new tensor, where they are likely to save time. */
void advise_huge_pages(void *memory, size_t bytes);

#endif
