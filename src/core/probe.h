/* Lets tests and `explain` force the path that a call takes, and see it. Private. */
#ifndef STREW_CORE_PROBE_H
#define STREW_CORE_PROBE_H

#include "strew.h"

typedef enum strew_isa {
  STREW_ISA_BASELINE = 1,
  STREW_ISA_AVX2 = 2,
  STREW_ISA_AVX512 = 3
} strew_isa;

typedef struct strew_probe_loop {
  const char *kind; /* "updates", "lanes" or "slice" */
  int64_t count;
} strew_probe_loop;

typedef struct strew_probe {
  /* Asked of each call. */
  const char *force_strategy; /* taken wherever it can run the problem; NULL to choose */
  strew_isa force_isa;        /* 0 for the default; never above what the CPU has */
  bool miniature;             /* shrink every threshold, so small inputs take large inputs' paths */
  bool dry_run;               /* report, but write nothing */

  /* Reported by each call. */
  const char *strategy; /* "none" if there was nothing to update or read */
  const char *isa;
  int64_t threads;
  int64_t scratch_bytes;
  int loop_count;
  strew_probe_loop loops[STREW_MAX_RANK];
} strew_probe;

/* Applies to this thread's calls until it is replaced; NULL for none. */
void strew_set_probe(strew_probe *probe);

/* The best instruction set that this CPU and this build have, whatever STREW_ISA says. */
strew_isa strew_best_isa(void);

/* The name of the CPU's i-th strategy, or NULL past the last. */
const char *strew_cpu_strategy_name(int i);

#endif
