#include "cpu/isa.h"

#include <pthread.h>
#include <strings.h>

#include "os/environment.h"

extern const strew_kernels strew_kernels_baseline, strew_kernels_avx2, strew_kernels_avx512;

static const strew_kernels *const builds[] = {
    [STREW_ISA_BASELINE] = &strew_kernels_baseline,
#if STREW_BUILT_ISAS >= 2
    [STREW_ISA_AVX2] = &strew_kernels_avx2,
#endif
#if STREW_BUILT_ISAS >= 3
    [STREW_ISA_AVX512] = &strew_kernels_avx512,
#endif
};

static strew_isa best, capped;

static void detect(void) {
  best = strew_best_isa();
  const char *cap = strew_environment_text("STREW_ISA");
  capped = best;
  for (size_t isa = STREW_ISA_BASELINE; cap && isa < sizeof builds / sizeof builds[0]; isa++) {
    if (isa < best && strcasecmp(cap, builds[isa]->isa) == 0) capped = (strew_isa)isa;
  }
}

const strew_kernels *strew_kernels_for(strew_isa wanted) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect);
  return builds[!wanted ? capped : wanted < best ? wanted : best];
}
