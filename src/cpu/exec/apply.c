#include "cpu/exec/apply.h"

#include <assert.h>

#include "cpu/exec/tallies.h"

/* What propagate adds to some updates. Everything is 0 for any other call. */
typedef struct edge_list {
  strew_plane weights;    /* They are elements, and `at` is NULL if there are none. */
  const int64_t *rows;    /* Update i has this row of them, or row i if it is NULL. */
  const int64_t *numbers; /* If the call finds positions, update i is this edge. */
} edge_list;

static const edge_list no_edges;

static strew_updates updates_of(const strew_accumulation *totals, const strew_update_list *list) {
  strew_updates updates = totals->updates;
  updates.keys = list->keys;
  updates.positions = list->positions;
  updates.count = list->count;
  updates.values.at = list->values + totals->region.value_offset;
  updates.values.stride = list->stride;
  updates.key_lead = list->keys_are_index ? STREW_LEAD_BYTES : 0;
  updates.value_lead = list->values_are_staged || updates.scattered ? 0 : STREW_LEAD_BYTES;
  return updates;
}

static int64_t keep_extremes(const strew_job *job, const strew_loops *loops, strew_updates updates,
                             int64_t first, const int64_t *numbers) {
  const strew_problem *problem = job->problem;
  const strew_plane cells = updates.cells;
  int64_t offset = cells.at - problem->out->data;
  int64_t scale = (int64_t)sizeof(int64_t) / job->element_bytes;
  strew_plane winners = {(char *)problem->positions + offset * scale, cells.stride * scale,
                         cells.step * scale};
  if (job->wide_cells) {
    updates.cells =
        (strew_plane){(char *)job->wide_cells + offset * 2, cells.stride * 2, cells.step * 2};
  }
  return loops->extremes(&updates, winners, first, numbers);
}

/* Stages the weights of a block, which starts at this update and column. */
static strew_plane stage_weights(const strew_job *job, const edge_list *edges, int64_t first,
                                 int64_t column, const strew_rows *block, char *buffer) {
  strew_rows rows = {edges->weights, edges->rows ? edges->rows + first : NULL, block->count,
                     edges->weights.step ? block->width : 1};
  if (!rows.plane.at) return rows.plane;
  rows.plane.at += column * rows.plane.step + (rows.list ? 0 : first * rows.plane.stride);
  int64_t each = job->method.accumulator_bytes;
  if (!job->method.conversion && !rows.list && (rows.width == 1 || rows.plane.step == each)) {
    return rows.plane;
  }
  strew_stage_rows(job, buffer, &rows, no_edges.weights);
  return (strew_plane){buffer, rows.width * each, rows.width > 1 ? each : 0};
}

/* Stages the values a block at a time, and combines each block with these loops. */
static int64_t combine_staged(const strew_job *job, const strew_loops *loops,
                              const strew_updates *updates, const edge_list *edges) {
  _Alignas(STREW_LINE_BYTES) char block[STREW_TILE * STREW_MAX_ELEMENT_BYTES];
  int64_t each = job->method.accumulator_bytes;
  /* Weights take the second half of the block. */
  int64_t room =
      job->executor.thresholds.tile * STREW_MAX_ELEMENT_BYTES / each / (edges->weights.at ? 2 : 1);
  int64_t columns = strew_min(updates->width, room), most = room / columns;
  for (int64_t first = 0; first < updates->count; first += most) {
    const strew_updates part = strew_part_of_updates(updates, first, most);
    int64_t done = 0;
    for (int64_t column = 0; column < part.width; column += columns) {
      strew_updates staged = part;
      staged.width = strew_min(columns, part.width - column);
      strew_rows rows = {part.values, part.positions, part.count, staged.width};
      rows.plane.at += column * rows.plane.step;
      strew_stage_rows(job, block, &rows,
                       stage_weights(job, edges, first, column, &rows, block + room * each));
      staged.cells.at += column * staged.cells.step;
      staged.values = (strew_plane){block, staged.width * each, each};
      staged.positions = NULL;
      staged.scattered = false;
      staged.value_lead = 0;
      done = edges->numbers ? keep_extremes(job, loops, staged, 0, edges->numbers + first)
                            : (staged.width == 1 ? loops->scalars : loops->rows)(&staged);
    }
    if (done < part.count) return first + done;
  }
  return updates->count;
}

static strew_loop_fn *loop_for(const strew_job *job, const strew_updates *updates) {
  const strew_method *method = &job->method;
  if (!method->steps) return strew_copying_loop(job, job->problem->gathers, updates);
  return updates->width == 1 ? method->loops->scalars : method->loops->rows;
}

/* Takes each row of the slices in turn, for as many updates as stay cached meanwhile. A gather's
 * fill has no slices, and `cells_move` is then false. */
static int64_t run_slices(const strew_job *job, strew_loop_fn *loop, const strew_updates *updates,
                          bool cells_move) {
  if (job->slice_rows.count == 1) return loop(updates);
  int64_t lines = strew_mul_saturate(job->slice_rows.count, strew_max(job->row_bytes, 64));
  int64_t most = strew_max(job->executor.thresholds.core_bytes / 8 / lines, 1);
  for (int64_t first = 0; first < updates->count; first += most) {
    const strew_updates part = strew_part_of_updates(updates, first, most);
    int64_t done = 0;
    for (int64_t i = 0; i < job->slice_rows.count; i++) {
      strew_place at;
      strew_nest_seek(&job->slice_rows, i, &strew_origin, &at);
      strew_updates rows = part;
      rows.cells.at += cells_move ? at.target : 0;
      rows.values.at += at.values;
      done = loop(&rows);
    }
    if (done < part.count) return first + done;
  }
  return updates->count;
}

/* Turns the positions of propagate's updates into rows of the values, which `rows` may hold. */
static void follow_edges(const strew_job *job, const strew_update_list *list,
                         strew_updates *updates, int64_t *rows) {
  const strew_term *source = job->problem->source;
  const int64_t *sources = job->sources + list->first;
  for (int64_t i = 0; list->positions && i < list->count; i++) {
    rows[i] = sources[list->positions[i]];
  }
  updates->positions = list->positions ? rows : sources;
  updates->values.stride = source->stride;
  updates->scattered = strew_is_far(job, source->extent, job->row_bytes);
  updates->value_lead = 0;
}

static strew_plane weights_of(const strew_job *job, const strew_accumulation *totals,
                              const strew_update_list *list) {
  const strew_region *region = &totals->region;
  int64_t stride = job->updates.inner->weights, step = job->row->weights;
  int64_t offset = list->first * stride + region->first_column / job->weight_span * step;
  return (strew_plane){job->problem->weights + region->weight_offset + offset, stride,
                       region->width > 1 ? step : 0};
}

static bool has_weighted_sum(const strew_job *job, const strew_updates *updates, int64_t step) {
  int64_t bytes = job->element_bytes;
  return job->method.combine == STREW_COMBINE_SUM && !job->method.conversion &&
         updates->cells.step == bytes && updates->values.step == bytes &&
         (step == 0 || step == bytes || job->weight_span > 1);
}

/* Unless `staged_loops` is NULL, it takes the place of the method's own. */
static int64_t combine_edges(const strew_job *job, const strew_accumulation *totals,
                             const strew_loops *staged_loops, const strew_update_list *list,
                             strew_updates updates) {
  const strew_method *method = &job->method;
  assert(job->slice_rows.count == 1 && list->count <= STREW_TILE);
  int64_t rows[STREW_TILE], spare[STREW_TILE];
  follow_edges(job, list, &updates, rows);
  edge_list edges = {.rows = list->positions};
  if (job->problem->weights) edges.weights = weights_of(job, totals, list);
  if (job->problem->positions) {
    for (int64_t i = 0; i < list->count; i++) {
      spare[i] = list->first + (list->positions ? list->positions[i] : i);
    }
    edges.numbers = spare;
    if (!edges.weights.at) return keep_extremes(job, method->loops, updates, 0, spare);
  }
  if (staged_loops) return combine_staged(job, staged_loops, &updates, &edges);
  if (!edges.weights.at) return loop_for(job, &updates)(&updates);
  if (!has_weighted_sum(job, &updates, edges.weights.step)) {
    assert(job->weight_span == 1 || updates.width == 1);
    return combine_staged(job, method->staged_loops, &updates, &edges);
  }
  if (edges.rows && edges.weights.step == 0) {
    strew_pack_rows(job, (char *)spare, &(strew_rows){edges.weights, edges.rows, list->count, 1});
    edges = (edge_list){.weights = {(char *)spare, job->element_bytes, 0}};
  }
  strew_weights weights = {edges.weights, edges.rows, job->weight_span,
                           totals->region.first_column % job->weight_span};
  method->loops->weighted_sum(&updates, &weights);
  return updates.count;
}

static bool needs_counting(const strew_accumulation *totals) {
  return totals->hits_kind != STREW_HITS_IGNORED && !totals->counts_apart && !totals->all_are_hit;
}

/* Whether the totals show that these updates hit them. */
static bool hits_show(const strew_job *job, strew_accumulation *totals,
                      const strew_update_list *list, int64_t count) {
  enum { UPDATES_PER_SEARCHED_CELL = 8 };
  const strew_plane_kernels *planes = job->executor.kernels->planes;
  const strew_updates *updates = &totals->updates;
  int64_t values = list->positions ? list->end_position : count, bytes = job->element_bytes;
  totals->since_search += count;
  if (totals->since_search / UPDATES_PER_SEARCHED_CELL >= updates->key_count) {
    assert(updates->cells.stride == bytes);
    totals->since_search = 0;
    totals->all_are_hit =
        !planes->contains(updates->cells.at, updates->key_count, bytes, job->method.identity);
  }
  return totals->all_are_hit || (values > 0 && list->stride == bytes &&
                                 !planes->contains(list->values + totals->region.value_offset,
                                                   values, bytes, job->method.identity));
}

static void count_hits(const strew_job *job, strew_accumulation *totals,
                       const strew_update_list *list, int64_t count) {
  if (totals->hits_kind == STREW_HITS_INFERRED && hits_show(job, totals, list, count)) return;
  uint32_t *hits = strew_hits_of(totals);
  const int64_t *keys = list->keys, first_key = totals->updates.first_key;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) hits[keys[i] - first_key]++;
}

static int64_t combine(const strew_job *job, const strew_accumulation *totals,
                       const strew_update_list *list) {
  enum { FEWEST_TO_REPEAT = 16 };
  const strew_method *method = &job->method;
  strew_updates updates = updates_of(totals, list);
  if (!strew_is_plain(job->problem)) return strew_apply_to_tallies(job, totals, &updates, list);
  if (job->sources) {
    return combine_edges(job, totals, method->is_staged ? method->staged_loops : NULL, list,
                         updates);
  }
  if (job->problem->positions) {
    return keep_extremes(job, method->loops, updates, list->first, list->numbers);
  }
  /* Staging also writes out a value that is repeated along its row, for the vector loops. */
  bool repeats = updates.values.step == 0 && updates.width >= FEWEST_TO_REPEAT && method->steps &&
                 job->slice_rows.count == 1;
  if (method->is_staged || repeats) {
    return combine_staged(job, method->staged_loops, &updates, &no_edges);
  }
  return run_slices(job, loop_for(job, &updates), &updates, true);
}

static void assign_totals(const strew_job *job, const strew_accumulation *totals,
                          const strew_update_list *list) {
  const strew_loops *assigning = job->executor.kernels->assigning(job->method.accumulator_bytes);
  strew_updates updates = updates_of(totals, list);
  updates.combine = STREW_COMBINE_LAST;
  if (job->sources) {
    combine_edges(job, totals, assigning, list, updates);
  } else {
    combine_staged(job, assigning, &updates, &no_edges);
  }
}

/* Splits at most a tile of updates into the first hits of their cells, which are assigned, and the
 * others, which are then combined. The two lists grow towards each other in the same arrays. */
static int64_t combine_from_first(const strew_job *job, strew_accumulation *totals,
                                  const strew_update_list *list) {
  int64_t keys[STREW_TILE + 1], positions[STREW_TILE + 1], later = 0, first = STREW_TILE + 1, i = 0;
  uint32_t *hits = strew_hits_of(totals);
  assert(list->count <= STREW_TILE);
  for (; i < list->count; i++) {
    uint64_t key = (uint64_t)list->keys[i] - (uint64_t)totals->updates.first_key;
    if (key >= (uint64_t)totals->updates.key_count) break;
    keys[later] = keys[first - 1] = list->keys[i];
    positions[later] = positions[first - 1] = list->positions ? list->positions[i] : i;
    later += hits[key] != 0;
    first -= hits[key] == 0;
    hits[key] += hits[key] < UINT32_MAX;
  }
  strew_update_list part = *list;
  part.keys = keys + first;
  part.positions = positions + first;
  part.count = STREW_TILE + 1 - first;
  part.keys_are_index = false;
  if (part.count > 0) assign_totals(job, totals, &part);
  part.keys = keys;
  part.positions = positions;
  part.count = later;
  if (part.count > 0) combine(job, totals, &part);
  return i;
}

static int64_t apply_block(const strew_job *job, strew_accumulation *totals,
                           const strew_update_list *list) {
  if (job->method.starts_from_first) return combine_from_first(job, totals, list);
  int64_t done = combine(job, totals, list);
  if (needs_counting(totals)) count_hits(job, totals, list, done);
  return done;
}

bool strew_can_apply_runs(const strew_job *job) {
  const strew_method *method = &job->method;
  return job->width == 1 && !method->is_staged && method->loops->runs &&
         !method->starts_from_first && !job->sources && !job->problem->positions;
}

void strew_apply_runs(const strew_job *job, strew_accumulation *totals, const char *values,
                      int64_t stride, const int64_t *keys, const int64_t *starts, int64_t count) {
  const strew_updates *updates = &totals->updates;
  strew_runs runs = {.combine = updates->combine,
                     .reorders = job->method.reorders,
                     .cells = updates->cells.at,
                     .cell_stride = updates->cells.stride,
                     .first_key = updates->first_key,
                     .values = values,
                     .value_stride = stride,
                     .keys = keys,
                     .starts = starts,
                     .count = count};
  job->method.loops->runs(&runs);
  if (!needs_counting(totals)) return;
  uint32_t *hits = strew_hits_of(totals);
  for (int64_t r = 0; r < count; r++) {
    hits[keys[r] - updates->first_key] += (uint32_t)(starts[r + 1] - starts[r]);
  }
}

/* Applies the runs of equal keys that a list starts with, if they are long enough to be worth it.
 * Returns how many updates that covers. */
static int64_t apply_leading_runs(const strew_job *job, strew_accumulation *totals,
                                  const strew_update_list *list) {
  enum { MOST_RUNS = 64 };
  int64_t length = job->executor.thresholds.run;
  if (list->count < 4 * length) return 0;
  /* Either place may lie across the end of a run. */
  if (list->keys[0] != list->keys[length - 1] && list->keys[length] != list->keys[2 * length - 1]) {
    return 0;
  }
  int64_t starts[MOST_RUNS + 1 + STREW_LIST_SLACK], keys[MOST_RUNS + STREW_LIST_SLACK], count = 0;
  int64_t found =
      job->executor.kernels->lists->find_runs(starts, MOST_RUNS, list->keys, list->count);
  for (; count < found; count++) {
    keys[count] = list->keys[starts[count]];
    uint64_t key = (uint64_t)keys[count] - (uint64_t)totals->updates.first_key;
    if (key >= (uint64_t)totals->updates.key_count) break;
  }
  if (starts[count] < count * length) return 0;
  strew_apply_runs(job, totals, list->values, list->stride, keys, starts, count);
  return starts[count];
}

int64_t strew_apply(const strew_job *job, strew_accumulation *totals,
                    const strew_update_list *list) {
  bool seeks_runs = !list->positions && strew_can_apply_runs(job);
  if (list->positions || job->sources || !(seeks_runs || needs_counting(totals))) {
    return apply_block(job, totals, list);
  }
  int64_t done = 0;
  while (done < list->count) {
    strew_update_list rest = *list;
    rest.keys += done;
    rest.count -= done;
    rest.values += done * list->stride;
    rest.first += done;
    int64_t applied = seeks_runs ? apply_leading_runs(job, totals, &rest) : 0;
    if (applied == 0) {
      /* A block is still in the first cache when its hits are counted. */
      int64_t tiles = job->method.starts_from_first ? 1 : needs_counting(totals) ? 2 : 16;
      rest.count = strew_min(rest.count, tiles * job->executor.thresholds.tile);
      applied = apply_block(job, totals, &rest);
      if (applied < rest.count) return done + applied;
    }
    done += applied;
  }
  return done;
}

void strew_apply_fill(const strew_job *job, const strew_accumulation *totals,
                      const strew_update_list *list) {
  static const int64_t zeros[STREW_TILE];
  assert(list->count <= STREW_TILE);
  strew_updates updates = updates_of(totals, list);
  updates.cells = (strew_plane){(char *)job->problem->fill, 0, 0};
  updates.keys = zeros;
  updates.first_key = updates.key_lead = 0;
  updates.far = false;
  run_slices(job, loop_for(job, &updates), &updates, false);
}
