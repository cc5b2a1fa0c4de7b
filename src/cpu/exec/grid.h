/* Applies a block of lanes by updates, in which every element has a key of its own. */
#ifndef STREW_CPU_EXEC_GRID_H
#define STREW_CPU_EXEC_GRID_H

#include "cpu/exec/accumulation.h"

/* Takes `rows` updates from `at` along their inner loop. The accumulation is of a block of lanes,
 * which is at most a tile wide. */
void strew_feed_grid(const strew_job *job, strew_accumulation *totals, strew_place *at,
                     int64_t rows);

#endif
