/* Applies a block of lanes by updates, in which every element has a key of its own. */
#ifndef STREW_CPU_GRID_H
#define STREW_CPU_GRID_H

#include "cpu/sink.h"

typedef struct strew_grid {
  strew_place at; /* of its first element */
  const strew_loop *down, *across;
  int64_t rows, width; /* the width is at most a tile */
} strew_grid;

/* The sink's cells must be set up for the grid: `step` across it and `cell_pitch` down it. */
void strew_feed_grid(strew_job *job, strew_sink *sink, strew_grid *grid);

#endif
