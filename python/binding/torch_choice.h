/* Whether a call that the drop-in has met is better left to the kernel that strew has replaced. */
#ifndef STREW_BINDING_TORCH_CHOICE_H
#define STREW_BINDING_TORCH_CHOICE_H

#include "torch_kernels.h"

/* It does not if only PyTorch can lay out its result, or if PyTorch gives the same bits sooner. */
bool suits_strew(const overload *op, bool is_cpu, const torch_value *arguments);

/* Whether it has fewer than `small_elements`, and PyTorch gives the same bits. */
bool skips_python(const overload *op, bool is_cpu, double small_elements,
                  const torch_value *arguments);

#endif
