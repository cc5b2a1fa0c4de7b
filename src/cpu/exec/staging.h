/* Moves rows between where they lie and a packed buffer. That lets one set of loops, over the
 * accumulators, serve every conversion, lift and weight. */
#ifndef STREW_CPU_EXEC_STAGING_H
#define STREW_CPU_EXEC_STAGING_H

#include "cpu/exec/job.h"

/* Some rows of a plane: those listed, or else the first `count`. */
typedef struct strew_rows {
  strew_plane plane;
  const int64_t *list;
  int64_t count, width;
} strew_rows;

typedef int64_t strew_loop_fn(const strew_updates *updates);

/* The fastest loop that gathers or assigns rows as these updates lay them out. */
strew_loop_fn *strew_copying_loop(const strew_job *job, bool gathers, const strew_updates *updates);

/* Copies the rows to packed elements, or from them. A row that is listed twice keeps the later. */
void strew_pack_rows(const strew_job *job, char *packed, const strew_rows *rows);
void strew_unpack_rows(const strew_job *job, const strew_rows *rows, char *packed);

/* Makes lifted accumulators of the rows, each times its weight if `weights.at` is not NULL. Returns
 * whether converting them back would give the same bits. */
bool strew_stage_rows(const strew_job *job, char *accumulators, const strew_rows *rows,
                      strew_plane weights);

#endif
