#include "cpu/index/refine.h"

#include <string.h>

#include "cpu/exec/method.h"
#include "cpu/exec/nest.h"

typedef struct comparing {
  const char *index;
  strew_nest rows; /* Its `values` are the index. */
  int64_t element_bytes, width, items;
  atomic_bool varies;
} comparing;

static bool row_varies(const comparing *c, int64_t i) {
  strew_place at;
  strew_nest_seek(&c->rows, i, &strew_origin, &at);
  const char *row = c->index + at.values;
  return memcmp(row, row + c->element_bytes, (size_t)((c->width - 1) * c->element_bytes)) != 0;
}

static void compare_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  comparing *c = argument;
  int64_t end = strew_part_start(c->rows.count, c->items, item + 1);
  for (int64_t i = strew_part_start(c->rows.count, c->items, item); i < end; i++) {
    if (atomic_load_explicit(&c->varies, memory_order_relaxed)) return;
    if (row_varies(c, i)) atomic_store(&c->varies, true);
  }
}

/* Exported models hold an expanded index written out in full; its lanes are really a slice. */
static bool lanes_agree(const strew_executor *executor, const strew_problem *problem, int lanes) {
  comparing c = {.index = problem->terms[0].index,
                 .element_bytes = strew_dtype_bytes(problem->terms[0].dtype),
                 .width = problem->loops[lanes].count};
  if (!c.index || problem->loops[lanes].index[0] != c.element_bytes) return false;
  int64_t shape[STREW_MAX_RANK], strides[STREW_MAX_RANK];
  for (int l = 0; l < problem->loop_count; l++) {
    strides[l] = problem->loops[l].index[0];
    shape[l] = strides[l] && l != lanes ? problem->loops[l].count : 1;
  }
  strew_loop loops[STREW_MAX_RANK];
  c.rows = strew_nest_over(loops, problem->loop_count, shape, strides, strides, false);
  if (row_varies(&c, 0) || row_varies(&c, c.rows.count - 1)) return false;
  c.items = strew_item_count(executor, c.rows.count, c.width * c.element_bytes);
  strew_execute(executor, c.items, compare_part, &c);
  return !atomic_load(&c.varies);
}

/* Whether every cell starts as the identity, as in an integer sum with a `fill` of 0. It then makes
 * no difference whether the cells take part, and taking part needs no record of hits. */
static bool starts_as_identity(const strew_executor *executor, const strew_problem *problem) {
  const strew_view *data = problem->data;
  const strew_reduction *reduction = problem->reduction;
  if (problem->include_self || !data || !strew_is_plain(problem) ||
      reduction->lift != STREW_LIFT_VALUE || reduction->finish != STREW_FINISH_TOTAL) {
    return false;
  }
  for (int d = 0; d < data->rank; d++) {
    if (data->strides[d] != 0) return false;
  }
  strew_method method;
  strew_method_init(&method, executor->kernels, problem);
  return method.has_identity && !method.conversion &&
         memcmp(data->data, method.identity, (size_t)method.accumulator_bytes) == 0;
}

/* Where all the updates of a cell have one value, as in counting, their order cannot matter. The
 * ordered loops can then follow the index through memory. */
static void follow_index(strew_problem *problem) {
  strew_loop *loops = problem->loops + problem->independent;
  int count = problem->loop_count - problem->independent;
  if (count < 2 || problem->term_count != 1) return;
  for (int l = 0; l < count; l++) {
    if (loops[l].values != 0) return;
  }
  for (int end = count; end > 1; end--) {
    int least = 0;
    for (int l = 1; l < end; l++) {
      if (strew_abs(loops[l].index[0]) <= strew_abs(loops[least].index[0])) least = l;
    }
    strew_move_loop_last(loops, end, least);
  }
  strew_problem_simplify(problem);
}

/* Tallies merge by position, so with them threads can share the scalars of a few long groups. */
static void tally_positions(strew_problem *problem) {
  enum { FEWEST_MEMBERS = 64 };
  static const strew_tallying of_float32 = {.values_dtype = STREW_FLOAT32};
  static const strew_tallying of_float64 = {.values_dtype = STREW_FLOAT64};
  if (!problem->positions || !strew_is_plain(problem) || problem->source ||
      problem->loop_count != 1 || problem->independent != 0 ||
      problem->loops->count / FEWEST_MEMBERS < problem->terms->extent) {
    return;
  }
  if (problem->dtype == STREW_FLOAT32) problem->tallying = &of_float32;
  if (problem->dtype == STREW_FLOAT64) problem->tallying = &of_float64;
}

void strew_refine(const strew_executor *executor, strew_problem *problem) {
  int lanes = problem->independent - 1;
  if (problem->term_count == 1 && lanes >= 0 && lanes_agree(executor, problem, lanes)) {
    problem->loops[lanes].index[0] = 0;
    strew_problem_simplify(problem);
  }
  follow_index(problem);
  tally_positions(problem);
  problem->include_self |= starts_as_identity(executor, problem);
}
