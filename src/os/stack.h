/* The stacks of threads. */
#ifndef STREW_OS_STACK_H
#define STREW_OS_STACK_H

#include <stdint.h>

/* This much stack is enough for any call, and for any of its tasks. */
enum { STREW_ROOMY_STACK_BYTES = 256 << 10 };

/* The lowest address of this thread's stack, or 0 if the system does not say. */
uintptr_t strew_stack_bottom(void);

#endif
