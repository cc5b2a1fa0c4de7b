#include "cpu/isa.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

extern const strew_kernels strew_kernels_baseline, strew_kernels_avx2, strew_kernels_avx512;

static const strew_kernels *const builds[] = {
    [STREW_ISA_BASELINE] = &strew_kernels_baseline,
#if defined(__x86_64__)
    [STREW_ISA_AVX2] = &strew_kernels_avx2,
    [STREW_ISA_AVX512] = &strew_kernels_avx512,
#endif
};

static strew_isa best = STREW_ISA_BASELINE, capped;

static void detect(void) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  /* No CPU has these without F16C, which not every compiler can ask about. */
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) best = STREW_ISA_AVX2;
  if (best == STREW_ISA_AVX2 && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    best = STREW_ISA_AVX512;
  }
#endif
  const char *cap = getenv("STREW_ISA");
  capped = best;
  for (size_t isa = STREW_ISA_BASELINE; cap && isa < sizeof builds / sizeof builds[0]; isa++) {
    if (isa < best && strcasecmp(cap, builds[isa]->isa) == 0) capped = (strew_isa)isa;
  }
}

strew_isa strew_best_isa(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect);
  return best;
}

const strew_kernels *strew_kernels_for(strew_isa wanted) {
  strew_isa most = strew_best_isa();
  return builds[!wanted ? capped : wanted < most ? wanted : most];
}
