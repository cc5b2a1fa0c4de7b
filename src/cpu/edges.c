#include "cpu/edges.h"

#include "core/error.h"
#include "cpu/exec/staging.h"
#include "cpu/group/plan.h"
#include "cpu/index/check.h"

/* A part is a tile of edges in one iteration of the outer loops. The row runs inside the edges. */
typedef struct state {
  strew_executor executor;
  const strew_edge_problem *problem;
  strew_term source, destination;
  const strew_edge_loops *loops;
  const strew_conversion *conversion; /* It is NULL unless the type is a half. */
  int64_t element_bytes, accumulator_bytes;
  strew_nest outer;
  const strew_loop *row;
  bool is_staged;
  int64_t tile, columns; /* A block has at most this many edges and this many columns. */
  int64_t parts, items;
  int64_t buffer_bytes; /* Each worker has three buffers of this size. */
  strew_buffers buffers;
} state;

/* One end of a tile of edges. A dropped end has row 0, so that the kernels need not know of it. */
typedef struct ends {
  const int64_t *rows;
  int64_t buffer[STREW_TILE + STREW_LIST_SLACK];
} ends;

typedef struct edge_tile {
  int64_t first, count;
  ends sources, destinations;
  bool has_drops;
  bool is_dropped[STREW_TILE];
} edge_tile;

static void read_ends(const state *s, const strew_term *term, edge_tile *tile, ends *end) {
  strew_offsets offsets = {term->operand->strides[0], NULL};
  if (strew_resolve(&s->executor, term, term->index + tile->first * offsets.stride, offsets,
                    tile->count, end->buffer, &end->rows) != STREW_SOME_DROPPED) {
    return;
  }
  for (int64_t i = 0; i < tile->count; i++) {
    tile->is_dropped[i] = end->rows[i] < 0 || (tile->has_drops && tile->is_dropped[i]);
    end->buffer[i] = strew_max(end->rows[i], 0);
  }
  end->rows = end->buffer;
  tile->has_drops = true;
}

static void read_tile(const state *s, int64_t first, edge_tile *tile) {
  tile->first = first;
  tile->count = strew_min(s->tile, s->problem->edges.count - first);
  tile->has_drops = false;
  if (s->problem->step == STREW_EDGE_DOT) read_ends(s, &s->source, tile, &tile->sources);
  read_ends(s, &s->destination, tile, &tile->destinations);
}

/* Packs rows of elements that are `bytes` wide, and widens them if they are halves. */
static void stage(const state *s, strew_rows rows, int64_t bytes, char *accumulators) {
  int64_t count = rows.count * rows.width;
  if (count == 0) return;
  char *elements = accumulators + count * (s->accumulator_bytes - bytes);
  strew_move_rows(&s->executor, true, &rows, (strew_plane){elements, rows.width * bytes, bytes});
  if (bytes != s->accumulator_bytes) s->conversion->widen(accumulators, elements, count);
}

static void unstage(const state *s, strew_rows rows, char *accumulators) {
  int64_t bytes = s->element_bytes;
  if (s->conversion) s->conversion->narrow(accumulators, accumulators, rows.count * rows.width);
  strew_move_rows(&s->executor, false, &rows,
                  (strew_plane){accumulators, rows.width * bytes, bytes});
}

static void write_dots(const state *s, const edge_tile *tile, const strew_place *at,
                       strew_rows results, char *buffer) {
  const strew_edge_problem *problem = s->problem;
  const strew_loop *summed = &problem->summed;
  int64_t rows = strew_max(s->source.extent, s->destination.extent);
  strew_dots dots = {
      .x = {problem->values + at->values, s->source.stride, s->row->values},
      .y = {problem->weights + at->weights, s->destination.stride, s->row->weights},
      .x_rows = tile->sources.rows,
      .y_rows = tile->destinations.rows,
      .far = strew_mul_saturate(rows, results.width * summed->count * s->element_bytes) >
             s->executor.thresholds.core_bytes,
      .results = results.plane,
      .count = results.count,
      .columns = results.width,
      .width = summed->count};
  if (!s->is_staged) {
    s->loops->dots(&dots);
    return;
  }

  int64_t width = dots.columns * dots.width, each = s->accumulator_bytes;
  char *x = buffer + s->buffer_bytes, *y = x + s->buffer_bytes;
  if (dots.width > 1) {
    dots.x.step = summed->values;
    dots.y.step = summed->weights;
  }
  stage(s, (strew_rows){dots.x, dots.x_rows, dots.count, width}, s->element_bytes, x);
  stage(s, (strew_rows){dots.y, dots.y_rows, dots.count, width}, s->element_bytes, y);
  dots.x = (strew_plane){x, width * each, dots.width * each};
  dots.y = (strew_plane){y, width * each, dots.width * each};
  dots.x_rows = dots.y_rows = NULL;
  dots.far = false;
  dots.results = (strew_plane){buffer, dots.columns * each, each};
  s->loops->dots(&dots);
  unstage(s, results, buffer);
}

static void write_softmax(const state *s, const edge_tile *tile, const strew_place *at,
                          strew_rows results, char *buffer) {
  const strew_edge_problem *problem = s->problem;
  char *maxima = buffer + s->buffer_bytes, *sums = maxima + s->buffer_bytes;
  strew_rows rows = results;
  rows.plane = (strew_plane){problem->values + at->values, problem->edges.values, s->row->values};
  stage(s, rows, s->element_bytes, buffer);
  rows.list = tile->destinations.rows;
  rows.plane =
      (strew_plane){problem->weights + at->weights, s->destination.stride, s->row->weights};
  if (problem->step != STREW_EDGE_SHARE) stage(s, rows, s->accumulator_bytes, maxima);
  rows.plane.at = problem->sums + at->weights;
  if (problem->step != STREW_EDGE_POWER) stage(s, rows, s->accumulator_bytes, sums);
  s->loops->softmax(problem->step, buffer, maxima, sums, rows.count * rows.width);
  unstage(s, results, buffer);
}

static void write_fill(const state *s, const edge_tile *tile, strew_rows results) {
  strew_plane fill = {(char *)s->problem->fill, 0, 0};
  for (int64_t i = 0; i < tile->count; i++) {
    if (!tile->is_dropped[i]) continue;
    strew_plane row = results.plane;
    row.at += i * row.stride;
    s->executor.kernels->planes->copy(row, fill, 1, results.width, s->element_bytes, false);
  }
}

static void write_part(const state *s, const edge_tile *tile, int64_t iteration, char *buffer) {
  const strew_edge_problem *problem = s->problem;
  strew_place first;
  strew_nest_seek(&s->outer, iteration, &strew_origin, &first);
  strew_advance(&first, &problem->edges, 0, tile->first);
  for (int64_t column = 0; column < s->row->count; column += s->columns) {
    strew_rows results = {{problem->target + first.target, problem->edges.target, s->row->target},
                          NULL,
                          tile->count,
                          strew_min(s->columns, s->row->count - column)};
    (problem->step == STREW_EDGE_DOT ? write_dots : write_softmax)(s, tile, &first, results,
                                                                   buffer);
    if (tile->has_drops) write_fill(s, tile, results);
    strew_advance(&first, s->row, 0, results.width);
  }
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  int64_t first = strew_part_start(s->parts, s->items, item);
  int64_t end = strew_part_start(s->parts, s->items, item + 1);
  edge_tile tile;
  for (int64_t part = first; part < end; part++) {
    int64_t iteration = part % s->outer.count;
    if (part == first || iteration == 0) read_tile(s, part / s->outer.count * s->tile, &tile);
    write_part(s, &tile, iteration, strew_buffer_at(s->buffers, worker));
  }
}

/* Whether the sums of a whole row follow each other, so that they can be staged as one. */
static bool sums_continue(const strew_loop *row, const strew_loop *summed) {
  return summed->count <= 1 || (row->values == summed->count * summed->values &&
                                row->weights == summed->count * summed->weights);
}

static void divide_work(state *s) {
  const strew_edge_problem *problem = s->problem;
  const strew_loop *summed = &problem->summed;
  int count = problem->loop_count;
  bool has_row = count > 0 &&
                 (problem->step == STREW_EDGE_DOT || problem->edges.count == 1 ||
                  strew_abs(problem->loops[count - 1].values) <= strew_abs(problem->edges.values));
  s->outer = strew_nest_of(problem->loops, count - has_row, 0);
  s->row = has_row ? &problem->loops[count - 1] : &strew_one_iteration;
  s->is_staged = problem->step != STREW_EDGE_DOT || s->conversion ||
                 (summed->count > 1 &&
                  (summed->values != s->element_bytes || summed->weights != s->element_bytes));
  s->tile = s->executor.thresholds.tile;
  s->columns = s->row->count;
  int64_t width = strew_max(summed->count, 1);
  if (s->is_staged) {
    int64_t room = strew_max(4 * s->tile / width, 1); /* The buffers stay in the first cache. */
    s->columns = sums_continue(s->row, summed) ? strew_min(s->columns, room) : 1;
    s->tile = strew_min(strew_min(s->tile, room / s->columns), problem->edges.count);
    s->buffer_bytes = strew_mul_saturate(s->tile * s->columns * width, s->accumulator_bytes);
  }
  s->parts = strew_divide_up(problem->edges.count, s->tile) * s->outer.count;
  int64_t part_bytes = strew_mul_saturate(s->tile * s->row->count, width * s->accumulator_bytes);
  s->items = strew_item_count(&s->executor, s->parts, part_bytes);
}

/* Roughly the bytes that a problem moves. */
static int64_t work_of(const strew_edge_problem *problem) {
  int64_t results = problem->edges.count;
  for (int l = 0; l < problem->loop_count; l++) results *= problem->loops[l].count;
  return strew_mul_saturate(results, strew_mul_saturate(problem->summed.count + 2,
                                                        2 * strew_dtype_bytes(problem->dtype)));
}

static strew_status check_index(const strew_executor *executor, strew_term *term) {
  if (!term->index) return strew_list_plan(executor, term);
  bool is_bad = term->bounds == STREW_BOUNDS_RAISE && !term->in_range &&
                strew_resolve_all(executor, term, NULL) == STREW_SOME_DROPPED;
  return is_bad ? STREW_ERROR_INDEX : STREW_OK;
}

strew_status strew_cpu_run_edges(const strew_env *env, const strew_edge_problem *problem) {
  strew_accumulator accumulator = strew_known_type(problem->dtype)->accumulator;
  state s = {.executor = strew_executor_for(env, work_of(problem)),
             .problem = problem,
             .source = problem->source,
             .destination = problem->destination,
             .element_bytes = strew_dtype_bytes(problem->dtype)};
  const strew_kernels *kernels = s.executor.kernels;
  s.loops = kernels->edges(accumulator);
  s.conversion = kernels->conversion(problem->dtype, accumulator);
  s.accumulator_bytes = kernels->steps(accumulator)->bytes;
  divide_work(&s);
  if (problem->step == STREW_EDGE_DOT) {
    if (env->probe) env->probe->strategy = "dots";
    STREW_TRY(check_index(&s.executor, &s.source));
  }
  STREW_TRY(check_index(&s.executor, &s.destination));
  if (s.is_staged) {
    s.buffers = strew_allocate_buffers(&s.executor, s.executor.threads,
                                       strew_mul_saturate(s.buffer_bytes, 3));
    STREW_TRY(strew_scratch_status(env));
  }
  if (!strew_is_dry_run(env)) strew_execute(&s.executor, s.items, run_item, &s);
  return STREW_OK;
}
