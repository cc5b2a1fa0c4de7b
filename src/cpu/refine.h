/* Simplifies a problem by what its index values turn out to be. */
#ifndef STREW_CPU_REFINE_H
#define STREW_CPU_REFINE_H

#include "cpu/crew.h"

void strew_refine(const strew_crew *crew, strew_problem *problem);

#endif
