/* Lets tests and `explain` force the path that a call takes, and see it. Private. */
#ifndef STREW_CORE_PROBE_H
#define STREW_CORE_PROBE_H

#include "arch/isa.h"
#include "os/cpus.h"
#include "strew.h"

typedef struct strew_probe_loop {
  const char *kind; /* It is "updates", "lanes" or "slice". */
  int64_t count;
} strew_probe_loop;

typedef struct strew_probe {
  /* These are asked of each call. */
  const char *force_strategy; /* Unless it is NULL, it is taken wherever it can run the problem. */
  strew_isa force_isa;        /* 0 means the default. It is capped by what the CPU has. */
  bool miniature;             /* Every threshold shrinks, so small inputs take large ones' paths. */
  const strew_caches *caches; /* Unless it is NULL, it stands in for this machine's. */
  bool dry_run;               /* The call reports, but writes nothing. */

  /* Each call reports these. */
  const char *strategy; /* It is "none" if there was nothing to update or read. */
  const char *isa;
  int64_t threads;
  int64_t scratch_bytes;
  int loop_count;
  strew_probe_loop loops[STREW_MAX_RANK];
} strew_probe;

#endif
