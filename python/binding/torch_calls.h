/* Lets strew.torch call strew's functions from kernels below PyTorch's dispatcher. */
#ifndef STREW_BINDING_TORCH_CALLS_H
#define STREW_BINDING_TORCH_CALLS_H

#include "common.h"

extern PyMethodDef torch_call_methods[];

#endif
