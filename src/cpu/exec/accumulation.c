#include "cpu/exec/accumulation.h"

#include <assert.h>
#include <string.h>

#include "cpu/exec/tallies.h"

static const strew_plane no_weights;

bool strew_can_buffer(const strew_job *job) {
  enum { MOST_KEYS_PER_UPDATE = 8 };
  return job->is_dense && job->updates.count < UINT32_MAX && job->slice_rows.count == 1 &&
         job->key_count <= MOST_KEYS_PER_UPDATE * job->updates.count &&
         !(job->problem->positions && job->method.is_stateless);
}

int64_t strew_buffer_budget(const strew_job *job, int64_t width) {
  int64_t per_update = 2 * width * job->element_bytes + (job->batches.count == 1 ? 16 : 0);
  return strew_mul_saturate(job->updates.count, per_update) + (2 << 20);
}

bool strew_can_buffer_batch(const strew_job *job) {
  return strew_can_buffer(job) &&
         strew_state_bytes(job, job->key_count) <= strew_buffer_budget(job, job->width);
}

bool strew_is_crowded(const strew_job *job) {
  enum { FEWEST_UPDATES_PER_KEY = 16 };
  return job->executor.threads > 1 && strew_job_reach(job) <= job->executor.thresholds.core_bytes &&
         job->updates.count / FEWEST_UPDATES_PER_KEY >= job->key_count && strew_can_buffer(job);
}

/* A buffer starts with the hits. Halves have room for them in case they hold a NaN. */
static int64_t hit_bytes(const strew_job *job, int64_t count) {
  if (job->method.hits == STREW_HITS_IGNORED && !job->method.conversion) return 0;
  return strew_round_up(strew_mul_saturate(count, sizeof(uint32_t)), STREW_LINE_BYTES);
}

int64_t strew_buffer_bytes(const strew_job *job, int64_t keys, int64_t width, bool is_lanes) {
  int64_t cells = strew_mul_saturate(keys, width);
  return hit_bytes(job, is_lanes ? cells : keys) +
         strew_mul_saturate(cells, job->method.accumulator_bytes);
}

/* The totals can stay in packed rows of the target if they have its type, if the cells that
 * turn out to have no hits can still be put back, and if no other thread writes close by. */
static bool stays_in_target(const strew_job *job, strew_plane target, bool has_data) {
  const strew_method *method = &job->method;
  return !method->is_stateless && !method->conversion && !method->is_staged &&
         target.stride == job->row_bytes &&
         (job->width == 1 || target.step == job->element_bytes) &&
         (job->problem->include_self || has_data) && !strew_is_crowded(job);
}

int64_t strew_state_bytes(const strew_job *job, int64_t keys) {
  strew_plane target = {NULL, job->key_stride, job->row->target};
  bool has_data = job->problem->data && job->problem->covers_out;
  return stays_in_target(job, target, has_data) ? hit_bytes(job, keys)
                                                : strew_buffer_bytes(job, keys, job->width, false);
}

static int64_t hit_count(const strew_accumulation *totals) {
  return totals->updates.key_count * (totals->region.is_lanes ? totals->region.width : 1);
}

uint32_t *strew_hits_of(strew_accumulation *totals) {
  assert(totals->hits_kind != STREW_HITS_IGNORED);
  if (!totals->hits_are_on) memset(totals->hits, 0, (size_t)hit_count(totals) * sizeof(uint32_t));
  totals->hits_are_on = true;
  return totals->hits;
}

static strew_hits hits_kind_of(const strew_job *job, const strew_region *region) {
  bool is_one_column = region->width == 1 && !region->is_lanes;
  return job->method.hits == STREW_HITS_INFERRED && !is_one_column ? STREW_HITS_COUNTED
                                                                   : job->method.hits;
}

/* Sets up totals for `keys` keys from the region's first. Their values are still to be set. */
static void start(const strew_job *job, const strew_region *region, int64_t keys, char *buffer,
                  bool is_buffered, strew_accumulation *totals) {
  int64_t each = job->method.accumulator_bytes, row_bytes = region->width * each;
  /* A float min or max takes so many instructions that few of its misses overlap. */
  bool is_slow = strew_is_extreme(job->problem->reduction) &&
                 strew_has_kind(job->problem->dtype, STREW_KIND_FLOAT) &&
                 strew_mul_saturate(keys, row_bytes) > job->executor.thresholds.core_bytes;
  totals->region = *region;
  totals->is_buffered = is_buffered;
  totals->hits_kind = buffer ? hits_kind_of(job, region) : STREW_HITS_IGNORED;
  totals->hits = (uint32_t *)buffer;
  totals->hits_are_on = totals->counts_apart = totals->all_are_hit = false;
  totals->since_search = 0;
  totals->updates =
      (strew_updates){.combine = job->method.combine,
                      .far = is_slow || strew_is_far(job, keys, row_bytes * job->slice_rows.count),
                      .cells = region->target,
                      .values.step = job->width > 1 ? job->row->values : job->value_bytes,
                      .width = region->width,
                      .first_key = region->first_key,
                      .key_count = keys};
  if (is_buffered) {
    char *accumulators = buffer + hit_bytes(job, hit_count(totals));
    totals->updates.cells = (strew_plane){accumulators, row_bytes, each};
  }
}

static void set_to_identity(const strew_job *job, const strew_accumulation *totals) {
  assert(job->method.has_identity);
  const strew_updates *updates = &totals->updates;
  job->executor.kernels->planes->copy(
      updates->cells, (strew_plane){(char *)job->method.identity, 0, 0}, updates->key_count,
      updates->width, job->method.accumulator_bytes, false);
}

static void open_stateless(const strew_job *job, const strew_region *region) {
  /* A few updates will not bring back much of what has bypassed the caches. */
  bool bypasses = region->data.at && job->bypasses_cache &&
                  job->updates.count < strew_job_reach(job) / (4 * strew_max(job->row_bytes, 64));
  strew_region_back_up(job, region, region->target);
  strew_region_copy_in(job, region, bypasses);
}

void strew_open(const strew_job *job, const strew_region *region, void *buffer,
                strew_accumulation *totals) {
  assert(buffer || job->method.is_stateless);
  bool is_buffered = buffer && (region->is_lanes || region->width < job->width ||
                                !stays_in_target(job, region->target, region->data.at));
  start(job, region, region->key_count, buffer, is_buffered, totals);
  if (!buffer) {
    open_stateless(job, region);
    return;
  }
  strew_plane old = strew_old_cells(region);
  if (!strew_is_plain(job->problem)) {
    strew_open_tallies(job, totals, NULL);
  } else if (!job->problem->include_self) {
    if (job->method.has_identity) set_to_identity(job, totals);
  } else if (!is_buffered) {
    strew_region_copy_in(job, region, false);
  } else {
    strew_rows rows = {old, NULL, region->key_count, region->width};
    if (!strew_stage_rows(job, totals->updates.cells.at, &rows, no_weights)) {
      totals->hits_kind = STREW_HITS_COUNTED;
    }
    /* Lanes a power of two apart have left the cache by now, but their copy has not. */
    if (job->method.is_stateless) old = totals->updates.cells;
  }
  strew_region_back_up(job, region, old);
  if (totals->hits_kind == STREW_HITS_COUNTED) strew_hits_of(totals);
}

void strew_open_partial(const strew_job *job, const strew_region *region, void *buffer,
                        strew_accumulation *totals) {
  start(job, region, region->key_count, buffer, true, totals);
  if (strew_is_plain(job->problem)) {
    set_to_identity(job, totals);
  } else {
    strew_open_tallies(job, totals, NULL);
  }
  if (totals->hits_kind == STREW_HITS_COUNTED) strew_hits_of(totals);
}

/* A large output that has not been read is not in the caches, and nor by now are the pieces of a
 * large one that a block of lanes came from. Short pieces must be whole lines, or their ends cost
 * more than is saved. */
static bool commit_bypasses(const strew_job *job, const strew_region *region) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  bool is_large = job->problem->out->count * job->element_bytes >= thresholds->bypass_bytes;
  if (!region->is_lanes) return is_large && (region->data.at || !job->problem->include_self);
  if (region->width * job->element_bytes >= thresholds->piece_bytes) return job->bypasses_cache;
  uint64_t alignment = (uintptr_t)region->target.at | (uint64_t)region->target.stride;
  return alignment % STREW_LINE_BYTES == 0 && is_large;
}

static void restore_unhit(const strew_job *job, const strew_region *region, char *results,
                          const uint32_t *hits, const char *identity) {
  strew_plane old = strew_old_cells(region);
  int64_t lines = 1, rows = region->key_count, width = region->width, line_stride = old.stride;
  if (region->is_lanes) {
    /* Each cell is a row of its own, and they form one line if the old ones follow evenly. */
    if (old.stride != width * old.step) lines = rows;
    rows = rows * width / lines;
    width = 1;
    old.stride = old.step;
  }
  for (int64_t i = 0; i < lines; i++, old.at += i < lines ? line_stride : 0) {
    job->executor.kernels->planes->restore_unhit(results + i * rows * job->element_bytes, old, rows,
                                                 width, job->element_bytes,
                                                 hits ? hits + i * rows : NULL, identity);
  }
}

static void commit_part(const strew_job *job, const strew_accumulation *totals, int64_t first,
                        int64_t count) {
  const strew_problem *problem = job->problem;
  const strew_method *method = &job->method;
  strew_region part = strew_part_of_region(&totals->region, first, count);
  int64_t hits_per_key = part.is_lanes ? part.width : 1;
  const uint32_t *hits = totals->hits_are_on ? totals->hits + first * hits_per_key : NULL;
  char *results = totals->updates.cells.at + first * totals->updates.cells.stride;
  if (problem->reduction->finish != STREW_FINISH_TOTAL) {
    method->steps->finish(problem->reduction->finish, results, count * hits_per_key,
                          part.width / hits_per_key, hits, problem->include_self);
  }
  if (method->conversion) method->conversion->narrow(results, results, count * part.width);
  bool kept_unhit = problem->include_self && !method->conversion && !method->is_staged &&
                    problem->dtype != STREW_BOOL;
  if (totals->hits_kind != STREW_HITS_IGNORED && !kept_unhit) {
    bool infers = totals->hits_kind == STREW_HITS_INFERRED;
    restore_unhit(job, &part, results, hits, infers ? method->identity : NULL);
  }
  if (!totals->is_buffered) return;
  strew_plane packed = {results, part.width * job->element_bytes, job->element_bytes};
  strew_region_copy(job, &part, part.target, packed, commit_bypasses(job, &part));
}

/* This takes several passes, so it goes by parts that stay in the first cache meanwhile. */
static void commit_keys(const strew_job *job, const strew_accumulation *totals, int64_t first,
                        int64_t end) {
  if (!strew_is_plain(job->problem)) {
    strew_commit_tallies(job, totals, NULL, first, end);
    return;
  }
  int64_t part = strew_divide_up(4 * job->executor.thresholds.tile, totals->region.width);
  if (job->method.is_stateless) part = end - first;
  for (; first < end; first += part) commit_part(job, totals, first, strew_min(part, end - first));
}

void strew_commit(const strew_job *job, const strew_accumulation *totals) {
  if (totals->hits && !job->problem->gathers) commit_keys(job, totals, 0, totals->region.key_count);
}

void strew_align_hits(strew_accumulation *all, int64_t count) {
  bool any_counts = false, any_is_on = false;
  for (int64_t i = 0; i < count; i++) {
    any_counts |= all[i].hits_kind == STREW_HITS_COUNTED;
    any_is_on |= all[i].hits_are_on;
  }
  for (int64_t i = 0; i < count && any_is_on; i++) {
    if (any_counts) all[i].hits_kind = STREW_HITS_COUNTED;
    strew_hits_of(&all[i]);
  }
}

void strew_merge(const strew_job *job, const strew_accumulation *all, int64_t count,
                 int64_t first_key, int64_t end_key) {
  /* Combining with the identity could change the bits of a NaN that nothing hit. */
  bool is_inexact = strew_has_kind(job->problem->dtype, STREW_KINDS_INEXACT);
  const char *skipped = is_inexact ? job->method.identity : NULL;
  int64_t offset = first_key * all->updates.cells.stride;
  for (const strew_accumulation *other = all + 1; other < all + count; other++) {
    if (!strew_is_plain(job->problem)) {
      strew_merge_tallies(job, all, other, first_key, end_key);
      continue;
    }
    job->method.steps->merge(job->method.combine, all->updates.cells.at + offset,
                             other->updates.cells.at + offset, (end_key - first_key) * job->width,
                             skipped);
    for (int64_t k = first_key; all->hits_are_on && k < end_key; k++)
      all->hits[k] += other->hits[k];
  }
  commit_keys(job, all, first_key, end_key);
}

/* The listed keys count from key 0, and the region's plane from its own first. */
static strew_rows listed_rows(const strew_region *region, const int64_t *keys, int64_t count) {
  strew_rows rows = {region->target, keys, count, region->width};
  rows.plane.at -= region->first_key * rows.plane.stride;
  return rows;
}

void strew_open_listed(const strew_job *job, const strew_region *region, const int64_t *keys,
                       int64_t count, void *buffer, strew_accumulation *totals) {
  start(job, region, count, buffer, true, totals);
  totals->updates.first_key = 0;
  if (!strew_is_plain(job->problem)) {
    strew_open_tallies(job, totals, keys);
    return;
  }
  bool needs_counts =
      job->problem->reduction->finish != STREW_FINISH_TOTAL || job->method.starts_from_first;
  totals->hits_kind = needs_counts ? STREW_HITS_COUNTED : STREW_HITS_IGNORED;
  if (job->problem->include_self) {
    strew_rows rows = listed_rows(region, keys, count);
    strew_stage_rows(job, totals->updates.cells.at, &rows, no_weights);
  } else if (job->method.has_identity) {
    set_to_identity(job, totals);
  }
}

void strew_commit_listed(const strew_job *job, const strew_accumulation *totals,
                         const int64_t *keys, const int64_t *starts) {
  const strew_method *method = &job->method;
  const strew_updates *updates = &totals->updates;
  if (!strew_is_plain(job->problem)) {
    strew_commit_tallies(job, totals, keys, 0, updates->key_count);
    return;
  }
  strew_finish finish = job->problem->reduction->finish;
  bool with_self = job->problem->include_self;
  char *results = updates->cells.at;
  if (finish != STREW_FINISH_TOTAL && !starts) {
    assert(totals->hits_are_on);
    method->steps->finish(finish, results, updates->key_count, updates->width, totals->hits,
                          with_self);
  }
  for (int64_t i = 0; finish != STREW_FINISH_TOTAL && starts && i < updates->key_count; i++) {
    method->steps->finish_row(finish, results + i * updates->cells.stride, updates->width,
                              starts[i + 1] - starts[i] + with_self);
  }
  if (method->conversion) {
    method->conversion->narrow(results, results, updates->key_count * updates->width);
  }
  strew_rows rows = listed_rows(&totals->region, keys, updates->key_count);
  strew_unpack_rows(job, &rows, results);
}
