#include "arch/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { DEFAULT_MODE = 0x1F80, EXCEPTION_FLAGS = 0x3F };
static strew_float_mode read_mode(void) { return _mm_getcsr() & ~(unsigned)EXCEPTION_FLAGS; }
static void write_mode(strew_float_mode mode) {
  _mm_setcsr((unsigned)mode | (_mm_getcsr() & EXCEPTION_FLAGS));
}

#elif defined(__aarch64__)

enum { DEFAULT_MODE = 0 };
static strew_float_mode read_mode(void) {
  strew_float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void write_mode(strew_float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "strew supports x86-64 and AArch64"
#endif

/* Compilers do not know that arithmetic depends on the mode. This keeps the loads and stores of a
 * call, and so the arithmetic between them, on their own side of a change. */
static void keep_memory_order(void) { __asm__ volatile("" : : : "memory"); }

strew_float_mode strew_float_mode_enter(void) {
  strew_float_mode saved = read_mode();
  if (saved != DEFAULT_MODE) write_mode(DEFAULT_MODE);
  keep_memory_order();
  return saved;
}

void strew_float_mode_leave(strew_float_mode saved) {
  keep_memory_order();
  if (saved != DEFAULT_MODE) write_mode(saved);
}
