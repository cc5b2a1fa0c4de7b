/* Picks the strategy for a job. Choosing reads the job and its sample, and changes nothing. */
#ifndef STREW_CPU_CHOOSE_H
#define STREW_CPU_CHOOSE_H

#include "cpu/strategies/strategy.h"

/* The strategy that takes a mask, or a plan of offsets, as it is. If this is NULL, their keys have
 * to be listed before strew_choose. */
const strew_strategy *strew_choose_without_keys(const strew_job *job);

const strew_strategy *strew_choose(const strew_job *job, const strew_sample *sample);

#endif
