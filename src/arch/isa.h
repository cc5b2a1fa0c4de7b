/* The instruction sets that the kernels are compiled for. */
#ifndef STREW_ARCH_ISA_H
#define STREW_ARCH_ISA_H

/* Each includes those before it. */
typedef enum strew_isa {
  STREW_ISA_BASELINE = 1,
  STREW_ISA_AVX2 = 2,
  STREW_ISA_AVX512 = 3
} strew_isa;

/* How many of them this build has kernels for. Builds that only serve a test may have fewer. */
#ifndef STREW_BUILT_ISAS
#if defined(__x86_64__)
#define STREW_BUILT_ISAS 3
#else
#define STREW_BUILT_ISAS 1
#endif
#endif

/* The best that this CPU and this build have, whatever STREW_ISA says. */
strew_isa strew_best_isa(void);

#endif
