#include "cpu/exec/staging.h"

#include <assert.h>

static strew_loop_fn *copying_loop(const strew_kernels *kernels, bool gathers,
                                   const strew_updates *updates, int64_t bytes) {
  const strew_loops *(*loops_for)(int64_t) = gathers ? kernels->gathering : kernels->assigning;
  /* A packed row as wide as some type moves as one element of that type. */
  bool is_packed = updates->cells.step == bytes && updates->values.step == bytes;
  const strew_loops *whole =
      is_packed || updates->width == 1 ? loops_for(updates->width * bytes) : NULL;
  return whole ? whole->scalars : loops_for(bytes)->rows;
}

strew_loop_fn *strew_copying_loop(const strew_job *job, bool gathers,
                                  const strew_updates *updates) {
  return copying_loop(job->executor.kernels, gathers, updates, job->element_bytes);
}

void strew_move_rows(const strew_executor *executor, bool gathers, const strew_rows *rows,
                     strew_plane buffer) {
  if (!rows->list) {
    executor->kernels->planes->copy(gathers ? buffer : rows->plane, gathers ? rows->plane : buffer,
                                    rows->count, rows->width, buffer.step, false);
    return;
  }
  strew_updates updates = {.combine = STREW_COMBINE_LAST,
                           .far = rows->width > 1,
                           .cells = rows->plane,
                           .values = buffer,
                           .width = rows->width,
                           .first_key = -(INT64_C(1) << 61), /* An offset may be negative. */
                           .key_count = INT64_C(1) << 62,
                           .keys = rows->list,
                           .count = rows->count};
  updates.cells.at =
      (char *)strew_row_address(rows->plane.at, (uint64_t)updates.first_key, rows->plane.stride);
  int64_t done = copying_loop(executor->kernels, gathers, &updates, buffer.step)(&updates);
  assert(done == rows->count);
  (void)done;
}

static strew_plane packed_plane(const strew_job *job, const strew_rows *rows, char *packed) {
  return (strew_plane){packed, rows->width * job->element_bytes, job->element_bytes};
}

void strew_pack_rows(const strew_job *job, char *packed, const strew_rows *rows) {
  strew_move_rows(&job->executor, true, rows, packed_plane(job, rows, packed));
}

void strew_unpack_rows(const strew_job *job, const strew_rows *rows, char *packed) {
  strew_move_rows(&job->executor, false, rows, packed_plane(job, rows, packed));
}

bool strew_rows_are_packed(const strew_rows *rows, int64_t bytes) {
  return !rows->list && (rows->count == 1 || rows->plane.stride == rows->width * bytes) &&
         (rows->width == 1 || rows->plane.step == bytes);
}

bool strew_stage_rows(const strew_job *job, char *accumulators, const strew_rows *rows,
                      strew_plane weights) {
  const strew_method *method = &job->method;
  int64_t count = rows->count * rows->width;
  const char *elements = rows->plane.at;
  if (!method->conversion || !strew_rows_are_packed(rows, job->element_bytes)) {
    /* They go to the buffer's end, where they can be widened in place. */
    char *end_part = accumulators + count * (method->accumulator_bytes - job->element_bytes);
    strew_pack_rows(job, end_part, rows);
    elements = end_part;
  }
  bool is_exact = !method->conversion || method->conversion->widen(accumulators, elements, count);
  if (weights.at) method->steps->scale(accumulators, rows->count, rows->width, weights);
  strew_lift lift = job->problem->reduction->lift;
  if (lift != STREW_LIFT_VALUE) method->steps->lift(lift, accumulators, count);
  return is_exact;
}
