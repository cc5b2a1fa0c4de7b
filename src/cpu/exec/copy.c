#include "cpu/exec/copy.h"

#include "cpu/exec/executor.h"
#include "cpu/exec/nest.h"

/* The elements are a sequence of rows, and items take equal parts of that sequence. In the loops,
 * `target` is the stride of `to`, and `values` that of `from`. */
typedef struct copying {
  strew_executor executor;
  strew_nest rows;
  const strew_loop *row;
  char *to, *from;
  int64_t element_bytes, items;
  bool nontemporal;
} copying;

static void copy_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const copying *c = argument;
  const strew_loop *down = c->rows.inner;
  int64_t width = c->row->count, total = c->rows.count * width;
  int64_t end = strew_part_start(total, c->items, item + 1);
  for (int64_t i = strew_part_start(total, c->items, item); i < end;) {
    strew_place at;
    int64_t rows = strew_nest_seek(&c->rows, i / width, &strew_origin, &at);
    int64_t column = i % width, columns = strew_min(width - column, end - i);
    rows = columns < width ? 1 : strew_min(rows, (end - i) / width);
    strew_advance(&at, c->row, 0, column);
    strew_plane to = {c->to + at.target, down->target, c->row->target};
    strew_plane from = {c->from + at.values, down->values, c->row->values};
    c->executor.kernels->planes->copy(to, from, rows, columns, c->element_bytes, c->nontemporal);
    i += rows * columns;
  }
}

void strew_copy_view(const strew_env *env, const strew_view *to, const strew_view *from) {
  strew_loop loops[STREW_MAX_RANK];
  strew_nest all = strew_nest_over(loops, to->rank, to->shape, to->strides, from->strides, false);
  int outer = all.rank > 0 ? all.rank - 1 : 0;
  strew_lengthen_inner_loop(loops, outer);
  int64_t element_bytes = strew_dtype_bytes(to->dtype), bytes = to->count * element_bytes;
  copying c = {.executor = strew_executor_for(env, bytes),
               .rows = strew_nest_of(loops, outer, 0),
               .row = all.inner,
               .to = to->data,
               .from = from->data,
               .element_bytes = element_bytes};
  c.nontemporal = bytes >= c.executor.thresholds.bypass_bytes;
  c.items = strew_item_count(&c.executor, to->count, element_bytes);
  strew_execute(&c.executor, c.items, copy_part, &c);
}
