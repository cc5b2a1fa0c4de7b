/* Chooses among the builds of the kernels. */
#ifndef STREW_CPU_ISA_H
#define STREW_CPU_ISA_H

#include "core/probe.h"
#include "cpu/kernels/kernels.h"

/* 0 means the best that the CPU and STREW_ISA allow. */
const strew_kernels *strew_kernels_for(strew_isa wanted);

#endif
