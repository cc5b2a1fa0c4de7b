#include "cpu/exec/transaction.h"

#include "core/error.h"
#include "core/view.h"
#include "cpu/exec/copy.h"
#include "cpu/index/check.h"

/* How the output is protected from a bad index. */
typedef enum guard {
  GUARD_NOTHING,      /* No index can be bad, or nobody will see the output. */
  GUARD_READ_KEYS,    /* The strategy reads every key first anyway. */
  GUARD_CHECK,        /* The index is read in a pass of its own. */
  GUARD_SAVE_OUTPUT,  /* The output is much smaller than the index, and is copied first. */
  GUARD_SAVE_REGIONS, /* It is no larger, and each piece is copied while it is in the cache. */
} guard;

static int64_t out_bytes(const strew_job *job) {
  return job->problem->out->count * job->element_bytes;
}

static bool goes_by_regions(const strew_job *job, const strew_schedule *schedule) {
  return schedule->opens_every_cell && job->problem->covers_out && job->slice_rows.count == 1;
}

static guard choose_guard(const strew_job *job, const strew_schedule *schedule) {
  const strew_problem *problem = job->problem;
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t index_bytes = problem->out_is_new ? 0 : strew_bytes_to_check(problem);
  if (index_bytes == 0) return GUARD_NOTHING;
  if (schedule->read_keys) return GUARD_READ_KEYS;
  if (problem->positions || index_bytes < 8 * thresholds->tile) return GUARD_CHECK;
  if (goes_by_regions(job, schedule) && !problem->data && strew_view_is_packed(problem->out) &&
      out_bytes(job) >= thresholds->bypass_bytes && out_bytes(job) <= index_bytes) {
    return GUARD_SAVE_REGIONS;
  }
  return out_bytes(job) <= index_bytes / 4 ? GUARD_SAVE_OUTPUT : GUARD_CHECK;
}

/* The backup starts at the same place in a cache line as the output does. */
static void allocate_backup(const strew_job *job, strew_view *backup) {
  *backup = *job->problem->out;
  strew_view_pack(backup);
  char *memory = strew_scratch_allocate(job->executor.env, out_bytes(job) + STREW_LINE_BYTES);
  if (!memory) return;
  backup->data = memory + ((uintptr_t)backup->data - (uintptr_t)memory) % STREW_LINE_BYTES;
}

static void clear_positions(const strew_job *job) {
  int64_t none = -1, count = job->problem->out->count;
  strew_view all = {(char *)job->problem->positions, STREW_INT64, 1, true, count, {count}, {0}};
  strew_view from = all;
  from.data = (char *)&none;
  all.strides[0] = sizeof none;
  strew_copy_view(job->executor.env, &all, &from);
}

strew_status strew_transact(const strew_job *job, const strew_schedule *schedule) {
  const strew_problem *problem = job->problem;
  const strew_env *env = job->executor.env;
  strew_transaction *transaction = job->transaction;
  guard kind = choose_guard(job, schedule);
  bool saves = kind == GUARD_SAVE_OUTPUT || kind == GUARD_SAVE_REGIONS;
  strew_view backup;
  if (saves) allocate_backup(job, &backup);
  STREW_TRY(strew_scratch_status(env));
  if (env->probe) env->probe->threads = schedule->threads;
  if (strew_is_dry_run(env)) return STREW_OK;

  /* Nothing here writes to the output. */
  if (schedule->read_keys) schedule->read_keys(schedule->state);
  if (atomic_load(&transaction->met_bad_index)) return STREW_ERROR_INDEX;
  if (kind == GUARD_CHECK && !strew_check_terms(&job->executor, problem)) return STREW_ERROR_INDEX;
  if (kind == GUARD_SAVE_OUTPUT) strew_copy_view(env, &backup, problem->out);
  if (kind == GUARD_SAVE_REGIONS) transaction->backup = backup.data;

  /* Nothing here fails. */
  transaction->copies_in = problem->data && goes_by_regions(job, schedule);
  if (problem->data && !transaction->copies_in) strew_copy_view(env, problem->out, problem->data);
  if (problem->positions) clear_positions(job);
  schedule->write(schedule->state);

  if (!atomic_load(&transaction->met_bad_index)) return STREW_OK;
  if (saves) strew_copy_view(env, problem->out, &backup);
  return STREW_ERROR_INDEX;
}
