/* What a few of the first batch's keys say about the rest. Only speed depends on it. */
#ifndef STREW_CPU_SAMPLE_H
#define STREW_CPU_SAMPLE_H

#include "cpu/job.h"

/* Whether updates that are near in order are near in the table, as with a sorted index. */
bool strew_keys_cluster(strew_job *job);

/* Whether one key takes well over a thread's share of the updates. */
bool strew_has_hot_key(strew_job *job);

/* Cuts the keys into ranges with about as many updates each: fills `parts` + 1 bounds. */
void strew_balance_keys(strew_job *job, int64_t parts, int64_t *bounds);

#endif
