#include "cpu/copy.h"

#include "cpu/crew.h"
#include "cpu/nest.h"

/* The elements are a sequence of planes. Items take equal shares of that sequence. */
typedef struct copying {
  strew_crew crew;
  strew_nest rows;
  strew_loop row;
  char *to, *from;
  int64_t item_bytes, items;
  bool streams;
} copying;

static void copy_share(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const copying *c = argument;
  int64_t width = c->row.count, total = c->rows.count * width;
  int64_t end = strew_part_start(total, c->items, item + 1);
  for (int64_t i = strew_part_start(total, c->items, item); i < end;) {
    strew_place at;
    int64_t rows = strew_nest_seek(&c->rows, i / width, &strew_origin, &at);
    int64_t column = i % width, columns = strew_min(width - column, end - i);
    rows = columns < width ? 1 : strew_min(rows, (end - i) / width);
    strew_advance(&at, &c->row, 0, column);
    c->crew.kernels->copy((strew_plane){c->to + at.table, c->rows.inner->target, c->row.target},
                          (strew_plane){c->from + at.values, c->rows.inner->values, c->row.values},
                          rows, columns, c->item_bytes, c->streams);
    i += rows * columns;
  }
}

void strew_copy_view(const strew_env *call, const strew_view *to, const strew_view *from,
                     bool may_stream) {
  strew_loop loops[STREW_MAX_RANK];
  strew_nest all = strew_nest_over(loops, to->rank, to->shape, to->strides, from->strides, false);
  int64_t item_bytes = strew_dtype_bytes(to->dtype), bytes = to->count * item_bytes;
  copying c = {.crew = strew_crew_for(call, bytes),
               .rows = strew_nest_of(loops, all.rank > 0 ? all.rank - 1 : 0, 0),
               .row = *all.inner,
               .to = to->data,
               .from = from->data,
               .item_bytes = item_bytes};
  c.streams = may_stream && bytes >= c.crew.limits->stream_bytes;
  c.items = strew_crew_items(&c.crew, to->count, item_bytes);
  strew_crew_run(&c.crew, c.items, copy_share, &c);
}
