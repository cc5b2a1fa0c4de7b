/* "fold": updates are sorted by key, and each group is reduced at once. It keeps no state for the
 * target, so it serves every scatter, however sparse. */
#include "core/error.h"
#include "cpu/copy.h"
#include "cpu/indices.h"
#include "cpu/plan.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct folding {
  strew_job *job;
  const int64_t *rows; /* propagate's, by position */
  strew_sorted sorted; /* if the batches share it */
  int64_t groups;      /* of batches */
  int64_t spans;       /* of keys, in each batch */
  int64_t pieces;      /* of a row, in a span with a hot key */
  strew_shares sorters;
} folding;

static void fold_pairs(const folding *f, const strew_place *batch, strew_sorted sorted,
                       int64_t first_column, int64_t end_column) {
  const strew_job *job = f->job;
  const strew_problem *problem = job->problem;
  const strew_source *lookup = problem->source;
  strew_groups groups = {
      .op = job->op,
      .include_self = problem->include_self,
      .divides = strew_reduce_of(problem) == STREW_MEAN,
      .cells = {NULL, job->key_stride, job->row->target},
      .values = {NULL, lookup ? lookup->index.stride : strew_position_stride(job),
                 job->row->values},
      .pairs = sorted.pairs,
      .count = sorted.count,
      .rows = f->rows};
  if (lookup && lookup->weights) {
    groups.weights = (strew_plane){lookup->weights->data, lookup->weights->strides[0], 0};
  }
  int64_t most = STREW_FOLD_BYTES / job->type->held_bytes;
  for (int64_t column = first_column; column < end_column; column += most) {
    int64_t offset = batch->table + column * job->row->target;
    groups.cells.at = job->table + offset;
    groups.values.at = problem->values + batch->values + column * job->row->values;
    groups.width = strew_min(most, end_column - column);
    job->type->fold(&groups);
    if (!problem->positions) continue;
    groups.places = (char *)(problem->positions + offset / job->item_bytes);
    job->type->locate(&groups);
  }
}

static void fold_keys(const folding *f, const strew_place *batch, strew_sorted sorted,
                      const strew_region *region, int64_t first_column) {
  strew_region_copy_in(f->job, region, false);
  fold_pairs(f, batch, sorted, first_column, first_column + region->width);
}

/* Spans have about equal work: their updates, and the rows that they copy in. */
static int64_t span_start(const folding *f, int64_t span) {
  const strew_job *job = f->job;
  if (span == f->spans) return job->key_count;
  int64_t copies = job->copies_in, low = 0, high = f->sorted.count;
  int64_t work = strew_part_start(f->sorted.count + copies * job->key_count, f->spans, span);
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (middle + copies * f->sorted.pairs[middle].key < work) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return strew_max(low > 0 ? f->sorted.pairs[low - 1].key + 1 : 0, copies * (work - low));
}

static void run_span(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const folding *f = argument;
  const strew_job *job = f->job;
  int64_t piece = item % f->pieces, span = item / f->pieces % f->spans;
  int64_t group = item / f->pieces / f->spans;
  int64_t first_key = span_start(f, span), end_key = span_start(f, span + 1);
  int64_t first = strew_first_pair(f->sorted, first_key);
  strew_sorted own = {f->sorted.pairs + first, strew_first_pair(f->sorted, end_key) - first};
  bool is_hot = own.count * 4 * job->crew.threads > f->sorted.count &&
                own.count * f->spans > 2 * f->sorted.count;
  int64_t pieces = is_hot || f->spans < job->crew.threads ? f->pieces : 1;
  if (piece >= pieces || first_key == end_key) return;
  int64_t first_column = strew_part_start(job->width, pieces, piece);
  int64_t end_column = strew_part_start(job->width, pieces, piece + 1);
  int64_t end = strew_part_start(job->batches.count, f->groups, group + 1);
  for (int64_t i = strew_part_start(job->batches.count, f->groups, group); i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_region region =
        strew_region_of(job, &batch, first_key, end_key, job->row, first_column, end_column);
    fold_keys(f, &batch, own, &region, first_column);
  }
}

static void run_batches(void *argument, int64_t group, int64_t worker) {
  const folding *f = argument;
  strew_job *job = f->job;
  int64_t end = strew_part_start(job->batches.count, f->groups, group + 1);
  for (int64_t i = strew_part_start(job->batches.count, f->groups, group); i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_sorted sorted =
        strew_sort_updates(job, &batch, NULL, 1, strew_share_of(f->sorters, worker));
    strew_region region = strew_rows_of(job, &batch, 0, job->key_count);
    fold_keys(f, &batch, sorted, &region, 0);
  }
}

static strew_status run_apart(folding *f) {
  strew_job *job = f->job;
  strew_crew *crew = &job->crew;
  f->groups = strew_crew_items(crew, job->batches.count, strew_batch_work(job));
  crew->threads = strew_min(crew->threads, f->groups);
  f->sorters = strew_crew_shares(crew, crew->threads, strew_sort_bytes(job, 1));
  STREW_TRY(strew_job_begin(job, STREW_COPIES_IN));
  strew_crew_run(crew, f->groups, run_batches, f);
  return strew_job_status(job);
}

static strew_status look_up_rows(folding *f, bool *has_drops) {
  const strew_crew *crew = &f->job->crew;
  const strew_term *term = &f->job->problem->source->index;
  int64_t *rows =
      strew_scratch_allocate(crew->call, strew_mul_saturate(term->operand->count, sizeof *rows));
  if (!rows) return crew->call->scratch->status;
  f->rows = rows;
  *has_drops = strew_resolve_all(crew, term, rows) == STREW_SOME_DROPPED;
  return *has_drops && term->bounds == STREW_BOUNDS_RAISE ? STREW_ERROR_INDEX : STREW_OK;
}

static void clear_positions(const strew_job *job) {
  int64_t none = -1;
  strew_view all = {.data = (char *)job->problem->positions, .dtype = STREW_INT64, .rank = 1};
  all.count = all.shape[0] = job->problem->out->count;
  strew_view from = all;
  from.data = (char *)&none;
  all.strides[0] = sizeof none;
  strew_copy_view(job->crew.call, &all, &from, false);
}

static strew_status run_together(folding *f) {
  strew_job *job = f->job;
  const strew_problem *problem = job->problem;
  const strew_crew *crew = &job->crew;
  bool rows_drop = false;
  if (problem->source) STREW_TRY(look_up_rows(f, &rows_drop));
  const strew_cpu_plan *plan = rows_drop ? NULL : strew_plan_of(job);
  void *sorter =
      plan ? NULL : strew_scratch_allocate(crew->call, strew_sort_bytes(job, crew->threads));
  STREW_TRY(strew_job_begin(job, STREW_COPIES_IN | STREW_CHECKS_FIRST));
  f->sorted = plan ? plan->sorted
                   : strew_sort_updates(job, &strew_origin, rows_drop ? f->rows : NULL,
                                        crew->threads, sorter);
  STREW_TRY(strew_job_status(job));
  if (problem->positions) clear_positions(job);

  int64_t rows = f->sorted.count + (job->copies_in ? job->key_count : 0);
  int64_t work = strew_mul_saturate(rows, strew_update_work(job));
  f->groups = strew_crew_items(crew, job->batches.count, work);
  f->spans = strew_divide_up(strew_crew_items(crew, rows, strew_update_work(job)), f->groups);
  /* A span's rows are copied in, folded and searched while they are in the cache. */
  if (job->copies_in || problem->positions)
    f->spans = strew_max(f->spans, work / crew->limits->near_bytes);
  f->spans = strew_clamp(f->spans, 1, strew_max(rows, 1));
  f->pieces =
      strew_clamp(job->row_bytes / STREW_LINE_BYTES, 1, strew_divide_up(crew->threads, f->groups));
  strew_crew_run(crew, f->groups * f->spans * f->pieces, run_span, f);
  return STREW_OK;
}

static strew_status run(strew_job *job) {
  folding f = {.job = job};
  return job->shares_index ? run_together(&f) : run_apart(&f);
}

static bool can_run(const strew_job *job) { return !job->problem->gathers; }

const strew_strategy strew_fold = {"fold", can_run, run};
