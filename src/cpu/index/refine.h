/* Simplifies a problem by what its operands turn out to hold. */
#ifndef STREW_CPU_INDEX_REFINE_H
#define STREW_CPU_INDEX_REFINE_H

#include "cpu/exec/executor.h"

void strew_refine(const strew_executor *executor, strew_problem *problem);

#endif
