/* The drop-in's first stop. It runs a common call itself, and hands any other to strew's kernel in
 * Python or, where that gives the same bits sooner, to the kernel that strew has replaced. */
#ifndef STREW_BINDING_TORCH_GATE_H
#define STREW_BINDING_TORCH_GATE_H

#include "common.h"

extern PyMethodDef torch_gate_methods[];

#endif
