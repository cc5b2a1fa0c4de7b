#include "cpu/refine.h"

#include <string.h>

#include "cpu/indices.h"
#include "cpu/nest.h"

/* Moves a term that never varies, such as the 3 in a[3, i], into the table's address. */
static bool absorb_if_constant(const strew_crew *crew, strew_problem *problem, int t) {
  const strew_term *term = &problem->terms[t];
  if (!term->index) return false;
  for (int l = 0; l < problem->loop_count; l++) {
    if (problem->loops[l].index[t] != 0) return false;
  }
  int64_t buffer;
  const int64_t *key;
  if (strew_resolve(crew, term, term->index, 0, 1, &buffer, &key) == STREW_SOME_DROPPED)
    return false;
  problem->target += *key * term->stride;
  int last = --problem->term_count;
  problem->terms[t] = problem->terms[last];
  for (int l = 0; l < problem->loop_count; l++) {
    problem->loops[l].index[t] = problem->loops[l].index[last];
  }
  return true;
}

typedef struct comparing {
  const char *index;
  strew_nest rows; /* `table` is the stride of the index */
  int64_t item_bytes, width, items;
  atomic_bool varies;
} comparing;

static bool row_varies(const comparing *c, int64_t i) {
  strew_place at;
  strew_nest_seek(&c->rows, i, &strew_origin, &at);
  const char *row = c->index + at.table;
  return memcmp(row, row + c->item_bytes, (size_t)((c->width - 1) * c->item_bytes)) != 0;
}

static void compare_share(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  comparing *c = argument;
  int64_t end = strew_part_start(c->rows.count, c->items, item + 1);
  for (int64_t i = strew_part_start(c->rows.count, c->items, item); i < end; i++) {
    if (atomic_load_explicit(&c->varies, memory_order_relaxed)) return;
    if (row_varies(c, i)) atomic_store(&c->varies, true);
  }
}

/* Exported models hold an expanded index written out in full; its lanes are really a slice. */
static bool lanes_agree(const strew_crew *crew, const strew_problem *problem, int lanes) {
  comparing c = {.index = problem->terms[0].index,
                 .item_bytes = strew_dtype_bytes(problem->terms[0].dtype),
                 .width = problem->loops[lanes].count};
  if (!c.index || problem->loops[lanes].index[0] != c.item_bytes) return false;
  int64_t shape[STREW_MAX_RANK], strides[STREW_MAX_RANK];
  for (int l = 0; l < problem->loop_count; l++) {
    strides[l] = problem->loops[l].index[0];
    shape[l] = strides[l] && l != lanes ? problem->loops[l].count : 1;
  }
  strew_loop loops[STREW_MAX_RANK];
  c.rows = strew_nest_over(loops, problem->loop_count, shape, strides, strides, false);
  if (row_varies(&c, 0) || row_varies(&c, c.rows.count - 1)) return false;
  c.items = strew_crew_items(crew, c.rows.count, c.width * c.item_bytes);
  strew_crew_run(crew, c.items, compare_share, &c);
  return !atomic_load(&c.varies);
}

void strew_refine(const strew_crew *crew, strew_problem *problem) {
  for (int t = problem->term_count - 1; t >= 0 && problem->term_count > 1; t--) {
    if (absorb_if_constant(crew, problem, t)) strew_problem_simplify(problem);
  }
  int lanes = problem->independent - 1;
  if (problem->term_count == 1 && lanes >= 0 && lanes_agree(crew, problem, lanes)) {
    problem->loops[lanes].index[0] = 0;
    strew_problem_simplify(problem);
  }
}
