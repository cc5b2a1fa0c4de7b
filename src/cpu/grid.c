#include "cpu/grid.h"

#include <string.h>

#include "cpu/indices.h"

static void skip_rows(const strew_job *job, strew_grid *grid, strew_updates *updates,
                      int64_t rows) {
  grid->rows -= rows;
  if (grid->rows == 0) return;
  strew_advance(&grid->at, grid->down, job->problem->term_count, rows);
  updates->cells.at += rows * updates->cell_pitch;
}

static int64_t apply(const strew_job *job, const strew_grid *grid, strew_updates *updates,
                     int64_t rows) {
  updates->values = (strew_plane){job->problem->values + grid->at.values, grid->down->values,
                                  grid->across->values};
  updates->count = rows;
  return job->type->grid(updates);
}

/* Hands the index to the kernel as it is. Returns how many elements of the next row got through. */
static int64_t feed_directly(strew_job *job, strew_grid *grid, strew_updates *updates) {
  const strew_term *term = job->problem->terms;
  const char *index = term->index + grid->at.index[0];
  if (!strew_is_key_list(term, index, grid->across->index[0]) ||
      grid->down->index[0] % (int64_t)sizeof(int64_t) != 0) {
    return 0;
  }
  updates->keys = (const int64_t *)index;
  updates->key_pitch = grid->down->index[0] / (int64_t)sizeof(int64_t);
  updates->skips = false;
  int64_t done = apply(job, grid, updates, grid->rows);
  skip_rows(job, grid, updates, done / grid->width);
  return done % grid->width;
}

static bool rows_adjoin(const strew_job *job, const strew_grid *grid) {
  bool adjoin = true;
  for (int t = 0; t < job->problem->term_count; t++) {
    adjoin &= grid->down->index[t] == grid->width * grid->across->index[t];
  }
  return adjoin;
}

static bool decode_rows(strew_job *job, const strew_grid *grid, int64_t rows, int64_t *keys) {
  int terms = job->problem->term_count;
  int64_t runs = rows_adjoin(job, grid) ? 1 : rows, length = rows * grid->width / runs;
  bool has_drops = false;
  strew_place at = grid->at;
  for (int64_t i = 0; i < runs; i++, keys += length) {
    const int64_t *found = strew_job_keys(job, &at, grid->across, length, keys, &has_drops);
    if (found != keys) memcpy(keys, found, (size_t)length * sizeof *keys);
    strew_advance(&at, grid->down, terms, 1);
  }
  return has_drops;
}

static void count_hits(uint32_t *hits, const int64_t *keys, int64_t rows, int64_t width) {
  for (int64_t i = 0; i < rows; i++, keys += width) {
    for (int64_t j = 0; j < width; j++) {
      if (keys[j] != STREW_DROPPED) hits[keys[j] * width + j]++;
    }
  }
}

void strew_feed_grid(strew_job *job, strew_sink *sink, strew_grid *grid) {
  strew_updates updates = sink->updates;
  updates.width = grid->width;
  while (grid->rows > 0) {
    int64_t done = job->has_keys && !sink->hits ? feed_directly(job, grid, &updates) : 0;
    if (grid->rows == 0) return;
    int64_t keys[STREW_TILE], rows = strew_min(grid->rows, job->crew.limits->tile / grid->width);
    bool has_drops = decode_rows(job, grid, rows, keys);
    if (job->problem->gathers && has_drops) {
      strew_plane results = {job->problem->values + grid->at.values, grid->down->values,
                             grid->across->values};
      strew_stream_fence();
      strew_fill_results(job, results, rows, grid->width);
      updates.op = STREW_OP_TAKE;
    }
    for (int64_t j = 0; !job->problem->gathers && j < done; j++) keys[j] = STREW_DROPPED;
    updates.keys = keys;
    updates.key_pitch = grid->width;
    updates.skips = true;
    apply(job, grid, &updates, rows);
    if (sink->hits) count_hits(sink->hits, keys, rows, grid->width);
    skip_rows(job, grid, &updates, rows);
  }
}
