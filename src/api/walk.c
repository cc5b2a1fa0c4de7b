#include "api/walk.h"

#include "api/lower.h"
#include "core/error.h"
#include "core/index_rule.h"
#include "core/numbers.h"
#include "core/offsets.h"

/* Steps to the next coordinates in row-major order, and returns false after the last. */
static bool advance(int64_t *at, const int64_t *lengths, int rank) {
  for (int d = rank - 1; d >= 0; d--) {
    if (++at[d] < lengths[d]) return true;
    at[d] = 0;
  }
  return false;
}

static void list_mask_keys(const strew_term *term, int64_t *keys) {
  const strew_view *mask = term->operand;
  int last = mask->rank - 1;
  int64_t at[STREW_MAX_RANK] = {0}, count = 0;
  do {
    const char *row = mask->data;
    int64_t key = term->mask.origin;
    for (int d = 0; d < last; d++) {
      row += at[d] * mask->strides[d];
      key += at[d] * term->mask.steps[d];
    }
    for (int64_t i = 0; i < mask->shape[last] && count < term->mask.count; i++) {
      if (row[i * mask->strides[last]]) keys[count++] = key + i * term->mask.steps[last];
    }
  } while (advance(at, mask->shape, last));
}

static int64_t key_count(const strew_term *term) {
  return term->plan ? term->plan->count : term->mask.count;
}

/* A mask, and a plan from offsets, only stand for lists of keys. This writes them all in one block.
 */
static strew_status list_missing_keys(const strew_env *env, strew_problem *problem) {
  int64_t count = 0;
  for (int t = 0; t < problem->term_count; t++) {
    const strew_term *term = &problem->terms[t];
    if (!term->index) count = strew_mul_saturate(count + key_count(term), 1);
  }
  if (count == 0) return STREW_OK;
  int64_t bytes = strew_mul_saturate(count + STREW_EXPANSION_SLACK, sizeof(int64_t));
  int64_t *keys = strew_scratch_allocate(env, bytes);
  STREW_TRY(strew_scratch_status(env));
  for (int t = 0; t < problem->term_count; t++) {
    strew_term *term = &problem->terms[t];
    if (term->index) continue;
    if (term->plan) {
      strew_expand_offsets(term->plan->offsets, term->plan->size, 0, 0, term->plan->count, keys);
    } else {
      list_mask_keys(term, keys);
    }
    term->index = (const char *)keys;
    keys += key_count(term);
  }
  return STREW_OK;
}

static void visit_iteration(const strew_problem *problem, const int64_t *at, strew_visit_fn *visit,
                            void *user) {
  int64_t cell = 0, value = 0;
  for (int l = 0; l < problem->loop_count; l++) {
    cell += at[l] * problem->loops[l].target;
    value += at[l] * problem->loops[l].values;
  }
  for (int t = 0; t < problem->term_count; t++) {
    const strew_term *term = &problem->terms[t];
    const char *index = term->index;
    for (int l = 0; l < problem->loop_count; l++) index += at[l] * problem->loops[l].index[t];
    int64_t position =
        strew_resolve_index(strew_load_index(index, term->dtype), strew_is_signed(term->dtype),
                            term->extent, term->bounds, term->allow_negative);
    if (position < 0) return;
    cell += position * term->stride;
  }
  visit(user, problem->target + cell, problem->values + value);
}

strew_status strew_walk_updates(const strew_request *request, const strew_view *out,
                                strew_visit_fn *visit, void *user) {
  strew_lowered lowered;
  strew_lower_scatter(request, out, false, true, &lowered);
  if (lowered.is_empty) return STREW_OK;
  strew_problem *problem = &lowered.problem;
  STREW_TRY(list_missing_keys(&request->call.env, problem));
  int64_t at[STREW_MAX_RANK] = {0}, counts[STREW_MAX_RANK] = {0};
  int loop_count = problem->loop_count;
  for (int l = 0; l < loop_count; l++) counts[l] = problem->loops[l].count;
  do {
    visit_iteration(problem, at, visit, user);
  } while (advance(at, counts, loop_count));
  return STREW_OK;
}
