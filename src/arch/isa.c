#include "arch/isa.h"

static strew_isa best_of_cpu(void) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  /* No CPU has these without F16C, which not every compiler can ask about. */
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl")
               ? STREW_ISA_AVX512
               : STREW_ISA_AVX2;
  }
#endif
  return STREW_ISA_BASELINE;
}

strew_isa strew_best_isa(void) {
  strew_isa best = best_of_cpu();
  return best > STREW_BUILT_ISAS ? (strew_isa)STREW_BUILT_ISAS : best;
}
