/* Lets tests and `explain` force the path that a call takes, and see it. Private. */
#ifndef STREW_CORE_PROBE_H
#define STREW_CORE_PROBE_H

#include "arch/isa.h"
#include "os/cpus.h"
#include "strew.h"

typedef struct strew_probe_loop {
  const char *kind; /* "updates", "lanes" or "slice" */
  int64_t count;
} strew_probe_loop;

typedef struct strew_probe {
  /* Asked of each call. */
  const char *force_strategy; /* taken wherever it can run the problem; NULL to choose */
  strew_isa force_isa;        /* 0 for the default; never above what the CPU has */
  bool miniature;             /* shrink every threshold, so small inputs take large inputs' paths */
  const strew_caches *caches; /* stand in for this machine's; or NULL */
  bool dry_run;               /* report, but write nothing */

  /* Reported by each call. */
  const char *strategy; /* "none" if there was nothing to update or read */
  const char *isa;
  int64_t threads;
  int64_t scratch_bytes;
  int loop_count;
  strew_probe_loop loops[STREW_MAX_RANK];
} strew_probe;

#endif
