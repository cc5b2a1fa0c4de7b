#include "cpu/exec/tallies.h"

#include <assert.h>
#include <string.h>

enum { BLOCK_CELLS = STREW_TILE / 4, COUNT_BYTES = sizeof(int64_t) };

/* Without centres, `centres` leads to the totals, so that it can always be read. */
static strew_tallies tallies_at(const strew_job *job, const strew_accumulation *totals, int64_t row,
                                int64_t column) {
  int64_t bytes = job->method.steps->bytes, width = totals->region.width;
  int64_t centres = job->method.tally.steps.is_centred ? width * bytes : 0;
  char *first = totals->updates.cells.at + row * totals->updates.cells.stride;
  return (strew_tallies){.totals = first + column * bytes,
                         .centres = first + centres + column * bytes,
                         .counts = first + centres + width * bytes + column * COUNT_BYTES,
                         .stride = totals->updates.cells.stride};
}

/* The cells of the target that some rows of tallies are for. */
static strew_rows cells_of(const strew_accumulation *totals, const int64_t *keys, int64_t first_row,
                           int64_t count) {
  const strew_region *region = &totals->region;
  strew_rows rows = {region->target, keys ? keys + first_row : NULL, count, region->width};
  rows.plane.at += (keys ? -region->first_key : first_row) * rows.plane.stride;
  return rows;
}

/* The same cells of an array that is laid out like the output, with elements of `bytes`. */
static strew_rows alongside(const strew_job *job, strew_rows cells, const void *array,
                            int64_t bytes) {
  strew_plane plane = cells.plane;
  int64_t each = job->element_bytes;
  cells.plane = (strew_plane){(char *)array + (plane.at - job->problem->out->data) / each * bytes,
                              plane.stride / each * bytes, plane.step / each * bytes};
  return cells;
}

void strew_open_tallies(const strew_job *job, const strew_accumulation *totals,
                        const int64_t *keys) {
  static const int64_t zero;
  const strew_plane_kernels *planes = job->executor.kernels->planes;
  int64_t bytes = job->method.steps->bytes;
  int64_t rows = totals->updates.key_count, width = totals->region.width;
  strew_tallies all = tallies_at(job, totals, 0, 0);
  planes->copy((strew_plane){all.totals, all.stride, bytes},
               (strew_plane){(char *)job->method.identity, 0, 0}, rows, width, bytes, false);
  planes->copy((strew_plane){all.counts, all.stride, COUNT_BYTES},
               (strew_plane){(char *)&zero, 0, 0}, rows, width, COUNT_BYTES, false);
  if (!job->method.tally.steps.is_centred) return;
  strew_rows centres =
      alongside(job, cells_of(totals, keys, 0, rows), job->problem->tallying->centres, bytes);
  strew_move_rows(&job->executor, true, &centres, (strew_plane){all.centres, all.stride, bytes});
}

/* ---- Taking updates ---- */

/* Returns the values as packed elements of the type that the loops take. The two halves of the
 * block hold them before and after widening. */
static char *stage(const strew_job *job, const strew_rows *values, char *block,
                   int64_t half_bytes) {
  const strew_tally_method *tally = &job->method.tally;
  char *packed = values->plane.at;
  if (!strew_rows_are_packed(values, job->value_bytes)) {
    packed = block;
    strew_move_rows(&job->executor, true, values,
                    (strew_plane){packed, values->width * job->value_bytes, job->value_bytes});
  }
  if (!tally->widened_dtype) return packed;
  job->executor.kernels->widen(block + half_bytes, tally->accumulator, packed, tally->widened_dtype,
                               values->count * values->width);
  return block + half_bytes;
}

static int64_t update_staged(const strew_job *job, const strew_accumulation *totals,
                             const strew_tally_updates *all) {
  enum { HALF_BYTES = STREW_TILE * STREW_MAX_ELEMENT_BYTES / 2 };
  _Alignas(STREW_LINE_BYTES) char block[2 * HALF_BYTES];
  const strew_tally_method *tally = &job->method.tally;
  int64_t each = tally->widened_dtype ? job->method.steps->bytes : job->value_bytes;
  int64_t room = job->executor.thresholds.tile * (HALF_BYTES / STREW_TILE) / each;
  int64_t width = all->updates.width, columns = strew_min(width, room), most = room / columns;
  for (int64_t first = 0; first < all->updates.count; first += most) {
    const strew_updates part = strew_part_of_updates(&all->updates, first, most);
    strew_tally_updates staged = *all;
    staged.updates = part;
    staged.updates.positions = NULL;
    staged.updates.value_lead = 0;
    staged.first += first;
    if (staged.numbers) staged.numbers += first;
    int64_t done = 0;
    for (int64_t column = 0; column < width; column += columns) {
      strew_rows values = {part.values, part.positions, part.count,
                           strew_min(columns, width - column)};
      values.plane.at += column * values.plane.step;
      staged.updates.values =
          (strew_plane){stage(job, &values, block, HALF_BYTES), values.width * each, each};
      staged.updates.width = values.width;
      staged.tallies = tallies_at(job, totals, 0, column);
      done = tally->loops->update(&staged);
    }
    if (done < part.count) return first + done;
  }
  return all->updates.count;
}

int64_t strew_apply_to_tallies(const strew_job *job, const strew_accumulation *totals,
                               const strew_updates *updates, const strew_update_list *list) {
  const strew_tally_method *tally = &job->method.tally;
  strew_tally_updates all = {.updates = *updates,
                             .tallies = tallies_at(job, totals, 0, 0),
                             .steps = tally->steps,
                             .skips_nan = job->problem->tallying->skips_nan,
                             .has_runs = updates->width == 1 && strew_keys_repeat(updates, 14),
                             .numbers = list->numbers,
                             .first = list->first};
  all.steps.counts_apart = totals->counts_apart;
  int64_t numbers[STREW_TILE];
  if (tally->steps.locates && list->positions && !list->numbers) {
    assert(list->count <= STREW_TILE);
    for (int64_t i = 0; i < list->count; i++) numbers[i] = list->first + list->positions[i];
    all.numbers = numbers;
  }
  bool is_packed = updates->width > 1
                       ? updates->values.step == job->value_bytes
                       : updates->values.stride == job->value_bytes && !list->positions;
  return is_packed && !tally->widened_dtype ? tally->loops->update(&all)
                                            : update_staged(job, totals, &all);
}

void strew_set_tally_counts(const strew_job *job, const strew_accumulation *totals,
                            const uint32_t *counts) {
  assert(totals->region.width == 1);
  strew_tallies all = tallies_at(job, totals, 0, 0);
  for (int64_t i = 0; i < totals->updates.key_count; i++) {
    memcpy(all.counts + i * all.stride, &(int64_t){counts[i]}, COUNT_BYTES);
  }
}

void strew_merge_tallies(const strew_job *job, const strew_accumulation *into,
                         const strew_accumulation *from, int64_t first_row, int64_t end_row) {
  job->method.tally.loops->merge(job->method.tally.steps, tallies_at(job, into, first_row, 0),
                                 tallies_at(job, from, first_row, 0), end_row - first_row,
                                 into->region.width);
}

/* ---- Committing ---- */

static void pack_counts(const strew_job *job, int64_t *counts, strew_tallies tallies,
                        const strew_rows *cells) {
  strew_rows rows = {
      {tallies.counts, tallies.stride, COUNT_BYTES}, NULL, cells->count, cells->width};
  strew_move_rows(&job->executor, true, &rows,
                  (strew_plane){(char *)counts, cells->width * COUNT_BYTES, COUNT_BYTES});
}

/* Unless `old.at` is NULL, it has what the cells held, and each row has had all its hits or none.
 */
static void fill_unhit(const strew_job *job, const strew_rows *cells, strew_plane old,
                       char *results, uint32_t *hits) {
  const strew_plane_kernels *planes = job->executor.kernels->planes;
  if (!old.at) {
    planes->restore_unhit(results, (strew_plane){(char *)job->problem->fill, 0, 0},
                          cells->count * cells->width, 1, job->element_bytes, hits, NULL);
    return;
  }
  for (int64_t i = 0; i < cells->count; i++) hits[i] = hits[i * cells->width];
  planes->restore_unhit(results, old, cells->count, cells->width, job->element_bytes, hits, NULL);
}

static void commit_block(const strew_job *job, strew_tallies tallies, const strew_rows *cells,
                         strew_plane old) {
  const strew_problem *problem = job->problem;
  const strew_tally_method *tally = &job->method.tally;
  _Alignas(STREW_LINE_BYTES) int64_t block[BLOCK_CELLS * STREW_MAX_ELEMENT_BYTES / COUNT_BYTES];
  uint32_t hits[BLOCK_CELLS];
  char *results = (char *)block;
  int64_t count = cells->count * cells->width;
  tally->loops->finish(problem->reduction->finish, problem->tallying->ddof, tallies, cells->count,
                       cells->width, results, hits);
  if (strew_is_count(problem->reduction)) pack_counts(job, block, tallies, cells);
  if (tally->narrowing) tally->narrowing->narrow(results, results, count);
  fill_unhit(job, cells, old, results, hits);
  strew_unpack_rows(job, cells, results);
  if (!problem->positions) return;
  pack_counts(job, block, tallies, cells);
  for (int64_t i = 0; i < count; i++) block[i]--;
  strew_rows positions = alongside(job, *cells, problem->positions, COUNT_BYTES);
  strew_move_rows(&job->executor, false, &positions,
                  (strew_plane){results, cells->width * COUNT_BYTES, COUNT_BYTES});
}

void strew_commit_tallies(const strew_job *job, const strew_accumulation *totals,
                          const int64_t *keys, int64_t first_row, int64_t end_row) {
  int64_t room = job->executor.thresholds.tile / (STREW_TILE / BLOCK_CELLS);
  int64_t width = totals->region.width, columns = strew_min(width, room), most = room / columns;
  /* The fill of an element of several words is only in the data. Listed rows all have members. */
  bool has_whole_fill = !keys && strew_tally_copies(job->problem);
  for (int64_t row = first_row; row < end_row; row += most) {
    for (int64_t column = 0; column < width; column += columns) {
      strew_rows cells = cells_of(totals, keys, row, strew_min(most, end_row - row));
      cells.plane.at += column * cells.plane.step;
      cells.width = strew_min(columns, width - column);
      strew_plane old = {0};
      if (has_whole_fill) {
        old = strew_old_cells(&totals->region);
        old.at += row * old.stride + column * old.step;
      }
      commit_block(job, tallies_at(job, totals, row, column), &cells, old);
    }
  }
}
