/* A thread in flush-to-zero mode, or with another rounding mode, would change results. */
#ifndef STREW_ARCH_FLOAT_MODE_H
#define STREW_ARCH_FLOAT_MODE_H

#include <stdint.h>

typedef uint64_t strew_float_mode;

/* Puts this thread in IEEE 754's default mode, and returns the mode to restore. */
strew_float_mode strew_float_mode_enter(void);
void strew_float_mode_leave(strew_float_mode saved);

#endif
