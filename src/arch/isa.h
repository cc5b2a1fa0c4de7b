/* The instruction sets that the kernels are compiled for. */
#ifndef STREW_ARCH_ISA_H
#define STREW_ARCH_ISA_H

/* Each includes those before it. */
typedef enum strew_isa {
  STREW_ISA_BASELINE = 1,
  STREW_ISA_AVX2 = 2,
  STREW_ISA_AVX512 = 3
} strew_isa;

/* The best that this CPU and this build have, whatever STREW_ISA says. */
strew_isa strew_best_isa(void);

#endif
