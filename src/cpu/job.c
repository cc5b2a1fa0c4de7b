#include "cpu/job.h"

#include "core/error.h"
#include "cpu/copy.h"
#include "cpu/indices.h"

/* Several indices make one key: the cell's offset, in the largest unit that divides them all. */
static void number_keys(strew_job *job) {
  const strew_problem *problem = job->problem;
  const strew_term *terms = problem->terms;
  job->key_origin = 0;
  job->is_dense = true;
  if (problem->term_count == 1) {
    job->key_count = terms[0].extent;
    job->key_stride = terms[0].stride;
    job->factors[0] = 1;
    job->is_dense =
        terms[0].operand->dtype != STREW_BOOL || terms[0].operand->count == terms[0].extent;
    return;
  }
  job->key_count = 1;
  job->key_stride = 0;
  for (int t = 0; t < problem->term_count; t++) {
    job->key_stride = strew_gcd(job->key_stride, terms[t].stride);
  }
  int64_t cells = 1;
  for (int t = 0; t < problem->term_count; t++) {
    job->factors[t] = job->key_stride ? terms[t].stride / job->key_stride : 0;
    int64_t reach = job->factors[t] * (terms[t].extent - 1);
    job->key_count += strew_abs(reach);
    job->key_origin += strew_max(-reach, 0);
    bool is_mask = terms[t].operand->dtype == STREW_BOOL;
    cells = strew_mul_saturate(cells, is_mask ? terms[t].operand->count : terms[t].extent);
  }
  job->is_dense = cells == job->key_count;
}

/* A slice is the row if it runs inside the keys in the table, or inside the updates in the values.
 * Otherwise its iterations are better taken one batch at a time. */
static bool is_row(const strew_job *job, const strew_loop *loop) {
  if (strew_loop_moves_index(loop, job->problem->term_count)) return false;
  return job->key_count == 1 || job->updates.count == 1 ||
         strew_abs(loop->target) < strew_abs(job->key_stride) ||
         strew_abs(loop->values) < strew_abs(job->updates.inner->values);
}

void strew_job_init(strew_job *job, const strew_crew *crew, strew_problem *problem) {
  int terms = problem->term_count, batch_loops = problem->independent;
  job->crew = *crew;
  job->problem = problem;
  job->type = crew->kernels->for_reduction(problem->dtype, strew_reduce_of(problem), &job->op);
  job->item_bytes = strew_dtype_bytes(problem->dtype);
  number_keys(job);
  job->table = problem->target - job->key_origin * job->key_stride;

  job->updates =
      strew_nest_of(problem->loops + batch_loops, problem->loop_count - batch_loops, terms);
  bool has_row = batch_loops > 0 && is_row(job, &problem->loops[batch_loops - 1]);
  batch_loops -= has_row;
  job->row = strew_nest_of(problem->loops + batch_loops, has_row, terms).inner;
  job->width = job->row->count;
  job->row_bytes = job->width * job->item_bytes;
  job->batches = strew_nest_of(problem->loops, batch_loops, terms);
  job->shares_index = true;
  for (int l = 0; l < batch_loops; l++) {
    job->shares_index &= !strew_loop_moves_index(&problem->loops[l], terms);
  }

  job->has_keys = terms == 1 && strew_dtype_bytes(problem->terms[0].dtype) == sizeof(int64_t);
  job->is_plain = problem->include_self && strew_reduce_of(problem) != STREW_MEAN &&
                  job->type->held_bytes == job->item_bytes;
  job->is_crowded = job->updates.count / crew->limits->crowd >= job->key_count;
  job->streams = (problem->gathers || problem->data) &&
                 problem->out->count * job->item_bytes >= crew->limits->stream_bytes;
  if (problem->gathers) job->op = STREW_OP_TAKE;
  job->copies_in = false;
  atomic_init(&job->met_bad_index, false);
}

bool strew_backup_pays(const strew_job *job) {
  const strew_problem *problem = job->problem;
  if (problem->gathers || problem->data || !job->is_plain || problem->dtype == STREW_BOOL ||
      job->shares_index || problem->term_count != 1 ||
      problem->terms[0].bounds != STREW_BOUNDS_RAISE) {
    return false;
  }
  int64_t index_bytes = strew_dtype_bytes(problem->terms[0].dtype);
  for (int l = 0; l < problem->loop_count; l++) {
    if (problem->loops[l].index[0])
      index_bytes = strew_mul_saturate(index_bytes, problem->loops[l].count);
  }
  return index_bytes >= job->crew.limits->stream_bytes &&
         index_bytes >= strew_mul_saturate(job->batches.count, strew_job_reach(job));
}

strew_status strew_job_begin(strew_job *job, unsigned promises) {
  strew_problem *problem = job->problem;
  const strew_env *call = job->crew.call;
  STREW_TRY(call->scratch->status);
  if (call->probe) call->probe->threads = job->crew.threads;
  if (strew_is_dry_run(call)) return (strew_status)7;
  job->copies_in = problem->data && problem->covers_out && (promises & STREW_COPIES_IN);
  bool copies_first = problem->data && !job->copies_in;
  bool is_safe =
      problem->out_is_new || ((promises & (STREW_CHECKS_FIRST | STREW_UNDOES)) && !copies_first);
  if (!is_safe && !strew_cpu_check_indices(&job->crew, problem)) return STREW_ERROR_INDEX;
  if (copies_first) strew_copy_view(call, problem->out, problem->data, true);
  return STREW_OK;
}

static const int64_t *term_keys(strew_job *job, int t, const strew_place *at,
                                const strew_loop *along, int64_t count, int64_t *buffer,
                                bool *has_drops) {
  const strew_term *term = &job->problem->terms[t];
  const int64_t *keys;
  if (strew_resolve(&job->crew, term, term->index + at->index[t], along->index[t], count, buffer,
                    &keys) == STREW_SOME_DROPPED) {
    *has_drops = true;
    if (term->bounds == STREW_BOUNDS_RAISE) atomic_store(&job->met_bad_index, true);
  }
  return keys;
}

const int64_t *strew_job_keys(strew_job *job, const strew_place *at, const strew_loop *along,
                              int64_t count, int64_t *buffer, bool *has_drops) {
  int terms = job->problem->term_count;
  if (terms == 1) return term_keys(job, 0, at, along, count, buffer, has_drops);
  for (int64_t i = 0; terms == 0 && i < count; i++) buffer[i] = 0;
  for (int t = 0; t < terms; t++) {
    int64_t own[STREW_TILE];
    const int64_t *keys = term_keys(job, t, at, along, count, own, has_drops);
    job->crew.kernels->keys->accumulate(buffer, t > 0 ? buffer : NULL, job->key_origin, keys,
                                        job->factors[t], count, *has_drops);
  }
  return buffer;
}

void strew_job_tile(strew_job *job, const strew_place *batch, int64_t first, int64_t end,
                    strew_tile *tile) {
  tile->count = strew_min(strew_nest_seek(&job->updates, first, batch, &tile->at),
                          strew_min(end - first, job->crew.limits->tile));
  tile->has_drops = false;
  tile->keys = strew_job_keys(job, &tile->at, job->updates.inner, tile->count, tile->buffer,
                              &tile->has_drops);
}
