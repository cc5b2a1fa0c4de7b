/* What a few of the first batch's keys say about the rest. Only speed depends on it. */
#ifndef STREW_CPU_INDEX_SAMPLE_H
#define STREW_CPU_INDEX_SAMPLE_H

#include "cpu/exec/job.h"

/* A job too small to pay for a sample has a count of 0, and every answer is then no. */
typedef struct strew_sample {
  bool clusters;    /* Updates that are near in order are near in the target, as when sorted. */
  bool has_strays;  /* They cluster, but a few lie far off. Only asked for several threads. */
  bool has_runs;    /* Most updates fall in the cache line of the one before. */
  bool is_skewed;   /* Far fewer rows are in use than the target has, or a few take most updates. */
  bool is_cached;   /* Nearly all the rows in use fit in a core's cache. */
  bool has_hot_key; /* One key takes well over a thread's part of the updates. */
  int64_t count;
  int64_t *keys; /* They are sorted. */
} strew_sample;

/* The sample must start as zeros. It fails only for want of scratch memory, but may note a bad
 * index in the transaction. */
strew_status strew_take_sample(const strew_job *job, strew_sample *sample);

/* Cuts the keys into ranges with about as many updates each, and fills `parts` + 1 bounds. */
void strew_balance_keys(const strew_job *job, const strew_sample *sample, int64_t parts,
                        int64_t *bounds);

#endif
