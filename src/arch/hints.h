/* Single instructions that only some processors need. */
#ifndef STREW_ARCH_HINTS_H
#define STREW_ARCH_HINTS_H

/* Call in each turn of a loop that waits for another thread. */
static inline void strew_spin_pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

/* Makes this thread's non-temporal stores visible before any later store. */
static inline void strew_nontemporal_fence(void) {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

#endif
