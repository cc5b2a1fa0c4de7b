#include "cpu/exec/job.h"

#include <string.h>

#include "core/key_space.h"

/* A mask's extent spans the gaps between its elements too. */
static int64_t cells_of(const strew_term *term) {
  return term->operand->dtype == STREW_BOOL ? term->operand->count : term->extent;
}

/* One index is its own key. Several make one: the cell's offset, in the largest unit that divides
 * all their strides. */
static void number_keys(strew_job *job) {
  const strew_problem *problem = job->problem;
  const strew_term *terms = problem->terms;
  strew_key_space space = {.count = 1};
  int64_t cells = 1;
  if (problem->term_count == 1) {
    space = (strew_key_space){terms->stride, terms->extent, 0};
    job->key_map.factors[0] = 1;
    cells = cells_of(terms);
  } else {
    for (int t = 0; t < problem->term_count; t++) {
      space.unit = strew_gcd(space.unit, terms[t].stride);
    }
    for (int t = 0; t < problem->term_count; t++) {
      job->key_map.factors[t] = strew_key_space_add(&space, terms[t].extent, terms[t].stride);
      cells = strew_mul_saturate(cells, cells_of(&terms[t]));
    }
  }
  job->key_map.origin = space.origin;
  job->key_map.offsets = NULL;
  job->key_count = space.count;
  job->key_stride = space.unit;
  job->target = problem->target - space.origin * space.unit;
  job->is_dense = cells == space.count;
}

bool strew_runs_inside(const strew_job *job, const strew_loop *loop) {
  return strew_abs(loop->target) < strew_abs(job->key_stride) ||
         strew_abs(loop->values) < strew_abs(job->updates.inner->values);
}

/* How many of the last independent loops form the slice that an update moves. */
static int count_slice_loops(const strew_job *job) {
  const strew_problem *problem = job->problem;
  int count = 0;
  for (int l = problem->independent - 1; l >= 0; l--, count++) {
    const strew_loop *loop = &problem->loops[l];
    bool has_no_rival = count == 0 && (job->key_count == 1 || job->updates.count == 1);
    if (strew_loop_moves_index(loop, problem->term_count)) break;
    if (!has_no_rival && !strew_runs_inside(job, loop)) break;
  }
  return count;
}

static void sort_loops(strew_job *job, strew_problem *problem) {
  int terms = problem->term_count, independent = problem->independent;
  job->updates =
      strew_nest_of(problem->loops + independent, problem->loop_count - independent, terms);
  int slice_loops = count_slice_loops(job), has_row = slice_loops > 0;
  /* With one update a batch, a longer row would only mean more passes over the same lines. */
  if (job->updates.count > 1 && job->weight_span == 1) {
    strew_lengthen_inner_loop(problem->loops + independent - slice_loops, slice_loops);
  }
  if (!job->method.is_stateless || problem->positions || problem->source ||
      job->updates.count == 1) {
    slice_loops = has_row;
  }
  int batch_loops = independent - slice_loops;
  job->batches = strew_nest_of(problem->loops, batch_loops, terms);
  job->slice_rows = strew_nest_of(problem->loops + batch_loops, slice_loops - has_row, 0);
  job->row = strew_nest_of(problem->loops + independent - has_row, has_row, terms).inner;
}

/* Heads that each have a weight would be batches of short rows, and each would walk the index. The
 * loop of a weighted sum can take them as one row. */
static void join_heads(strew_job *job, strew_problem *problem) {
  job->weight_span = 1;
  if (problem->independent < 2 || !problem->weights || job->method.conversion ||
      job->method.combine != STREW_COMBINE_SUM) {
    return;
  }
  strew_loop *heads = &problem->loops[problem->independent - 2], *channels = heads + 1;
  int64_t bytes = job->element_bytes, head_bytes = channels->count * bytes;
  if (channels->weights != 0 || channels->values != bytes || channels->target != bytes ||
      heads->values != head_bytes || heads->target != head_bytes ||
      strew_abs(job->key_stride) < head_bytes) {
    return;
  }
  job->weight_span = channels->count;
  channels->weights = heads->weights;
  channels->count *= heads->count;
  memmove(heads, channels,
          (size_t)(problem->loops + problem->loop_count - channels) * sizeof *heads);
  problem->loop_count--;
  problem->independent--;
}

void strew_job_init(strew_job *job, const strew_executor *executor, strew_problem *problem,
                    strew_transaction *transaction) {
  job->executor = *executor;
  job->problem = problem;
  job->transaction = transaction;
  job->element_bytes = strew_dtype_bytes(problem->dtype);
  job->value_bytes = strew_dtype_bytes(strew_values_dtype(problem));
  strew_method_init(&job->method, executor->kernels, problem);
  number_keys(job);
  join_heads(job, problem);
  sort_loops(job, problem);
  strew_tile_nest(executor, &job->updates, false, &job->tiling);
  job->width = job->row->count;
  job->row_bytes = job->width * job->element_bytes;
  job->shares_index = true;
  for (int l = 0; l < job->batches.rank; l++) {
    job->shares_index &= !strew_loop_moves_index(&problem->loops[l], problem->term_count);
  }
  job->bypasses_cache =
      (problem->gathers || problem->data) &&
      problem->out->count * job->element_bytes >= executor->thresholds.bypass_bytes;
  job->sources = NULL;
  job->sources_drop = false;
  job->wide_cells = NULL;
}
