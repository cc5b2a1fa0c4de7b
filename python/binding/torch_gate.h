/* The drop-in's first stop. It hands a small call straight to the kernel that strew has replaced,
 * if that gives strew's bits, and any other call to strew's kernel, which is written in Python. */
#ifndef STREW_BINDING_TORCH_GATE_H
#define STREW_BINDING_TORCH_GATE_H

#include "common.h"

extern PyMethodDef torch_gate_methods[];

#endif
