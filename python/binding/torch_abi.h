/* The few of PyTorch's C++ objects that the drop-in reads, as libstdc++ lays them out.
 *
 * They are no part of the stable C ABI, whose kernels cannot call the kernel that they replace. So
 * strew.torch._gate uses the gate only with releases that are known to have these layouts. */
#ifndef STREW_BINDING_TORCH_ABI_H
#define STREW_BINDING_TORCH_ABI_H

#include <stdbool.h>
#include <stdint.h>

enum { TORCH_CPU = 0 };        /* This is from c10::DeviceType. */
enum { TORCH_TAG_TENSOR = 1 }; /* This is from c10::IValue::Tag. */

/* This is c10::IValue. That of a tensor is also the handle that the stable C ABI takes. */
typedef struct torch_value {
  union {
    int64_t integer;
    bool flag;
    const void *tensor;
    const struct torch_string *string;
    const struct torch_list *list;
  };
  uint32_t tag;
} torch_value;

/* This is std::vector<c10::IValue>. */
typedef struct torch_values {
  torch_value *begin, *end, *capacity;
} torch_values;

/* This is the start of c10::ivalue::ConstantString. */
typedef struct torch_string {
  uint64_t header[2];
  const char *text;
} torch_string;

/* This is the start of c10::detail::ListImpl. */
typedef struct torch_list {
  uint64_t header[2];
  torch_values items;
} torch_list;

/* This is the start of c10::OperatorHandle. */
typedef struct torch_operator {
  const void *definition;
} torch_operator;

/* A kernel replaces its arguments, which are the last values on the stack, by its results. */
typedef void torch_kernel_fn(void *functor, const torch_operator *op, uint64_t keys,
                             torch_values *stack);

/* This is the start of c10::KernelFunction, and so of c10::SafeKernelFunction. */
typedef struct torch_kernel {
  void *functor;
  torch_kernel_fn *run;
} torch_kernel;

#endif
