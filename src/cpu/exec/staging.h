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

/* Updates [first, first + count) of some. */
static inline strew_updates strew_part_of_updates(const strew_updates *updates, int64_t first,
                                                  int64_t count) {
  strew_updates part = *updates;
  part.keys += first;
  part.count = strew_min(count, updates->count - first);
  if (part.positions) {
    part.positions += first;
  } else {
    part.values.at += first * part.values.stride;
  }
  return part;
}

typedef int64_t strew_loop_fn(const strew_updates *updates);

/* The fastest loop that gathers or assigns rows as these updates lay them out. */
strew_loop_fn *strew_copying_loop(const strew_job *job, bool gathers, const strew_updates *updates);

/* Copies the rows to packed elements, or from them. A row that is listed twice keeps the later. */
void strew_pack_rows(const strew_job *job, char *packed, const strew_rows *rows);
void strew_unpack_rows(const strew_job *job, const strew_rows *rows, char *packed);

/* The same for elements of any width, which is the buffer's step. */
void strew_move_rows(const strew_executor *executor, bool gathers, const strew_rows *rows,
                     strew_plane buffer);

bool strew_rows_are_packed(const strew_rows *rows, int64_t bytes);

/* Makes lifted accumulators of the rows. If `weights.at` is not NULL they are multiplied by those,
 * which are accumulators too. Returns whether converting them back would give the same bits. */
bool strew_stage_rows(const strew_job *job, char *accumulators, const strew_rows *rows,
                      strew_plane weights);

#endif
