/* Many small batches, or a few lanes side by side. Setting up each would cost more than its updates
 * do, so their loops join those of the updates, and a batch's offset becomes part of its keys. One
 * tile, and so one kernel call, then serves many batches. */
#include "core/key_space.h"
#include "cpu/exec/feed.h"
#include "cpu/strategies/strategy.h"

enum { MOST_SLOTS = 16 << 10, MOST_CELLS_PER_UPDATE = 8 };

typedef struct state {
  const strew_job *job;
  strew_nest nest;
  strew_tiling tiling;
  strew_key_space space; /* These are the keys of one tile. */
  strew_key_map key_map;
  int64_t batch_length; /* Only iterations within this many can meet in a cell. */
  int64_t unit, items;  /* An item takes whole units of iterations. */
  bool keys_repeat;     /* Every tile has the same keys. */
  int64_t period_cells; /* If it is not 0, each period has this many cells, and they adjoin. */
  int64_t *numbers;     /* If needed, these tell which update each iteration of a tile is. */
  int64_t slot_count;
  strew_buffers buffers, slots;
  strew_loop *loops;
} state;

/* How many of the last batch loops belong inside the updates. */
static int count_inner_loops(const strew_job *job) {
  int count = 0;
  int64_t length = 1;
  for (int l = job->batches.rank - 1; l >= 0 && job->updates.count > 1; l--, count++) {
    const strew_loop *loop = &job->batches.loops[l];
    length *= loop->count;
    if (!strew_runs_inside(job, loop) || length > job->executor.thresholds.tile) break;
  }
  return count;
}

static int64_t batch_length(const strew_job *job) {
  int inner = count_inner_loops(job);
  const strew_loop *first = job->batches.loops + job->batches.rank - inner;
  return job->updates.count * strew_nest_of(first, inner, 0).count;
}

static void order_loops(state *s) {
  const strew_nest *batches = &s->job->batches, *updates = &s->job->updates;
  int inner = count_inner_loops(s->job), outer = batches->rank - inner, rank = 0;
  for (int l = 0; l < outer; l++) s->loops[rank++] = batches->loops[l];
  for (int l = 0; l < updates->rank; l++) s->loops[rank++] = updates->loops[l];
  for (int l = outer; l < batches->rank; l++) s->loops[rank++] = batches->loops[l];
  s->nest = strew_nest_of(s->loops, rank, batches->terms);
}

/* How many iterations of loop `l` one tile spans. */
static int64_t tile_extent(const state *s, int l) {
  int around = s->tiling.outer.rank;
  if (l >= around) return s->loops[l].count;
  return l == around - 1 ? s->tiling.length / s->tiling.period : 1;
}

static void number_keys(state *s, int64_t *offsets) {
  const strew_problem *problem = s->job->problem;
  strew_key_space *space = &s->space;
  *space = (strew_key_space){strew_abs(s->job->key_stride), 1, 0};
  for (int l = 0; l < s->nest.rank; l++) {
    if (tile_extent(s, l) > 1) space->unit = strew_gcd(space->unit, s->loops[l].target);
  }
  for (int l = 0; l < s->nest.rank; l++) {
    strew_key_space_add(space, tile_extent(s, l), s->loops[l].target);
  }
  for (int t = 0; t < problem->term_count; t++) {
    const strew_term *term = &problem->terms[t];
    s->key_map.factors[t] = strew_key_space_add(space, term->extent, term->stride);
  }
  strew_list_target_offsets(&s->nest, &s->tiling, space->unit, offsets);
  for (int64_t i = 0; i < s->tiling.length; i++) offsets[i] += space->origin;
  s->key_map.origin = 0;
  s->key_map.offsets = offsets;
}

/* Totals for all the cells of a tile are cheaper than a list, where the updates are many. */
static int64_t dense_period_cells(const state *s) {
  const strew_job *job = s->job;
  int64_t cells = strew_mul_saturate(job->key_count, s->tiling.period / job->updates.count);
  int64_t repeats = s->tiling.length / s->tiling.period;
  bool adjoin = job->is_dense && s->space.origin == 0 &&
                s->space.count == strew_mul_saturate(cells, repeats) &&
                (repeats == 1 || s->tiling.outer.inner->target == cells * s->space.unit);
  return adjoin && cells <= MOST_CELLS_PER_UPDATE * s->tiling.period ? cells : 0;
}

static strew_region region_of(const state *s, const strew_span *span) {
  const strew_job *job = s->job;
  strew_region region = strew_rows_of(job, &strew_origin, 0, 0);
  region.target.at = job->problem->target + span->at.target - s->space.origin * s->space.unit;
  region.target.stride = s->space.unit;
  region.key_count =
      s->period_cells ? span->count / s->tiling.period * s->period_cells : s->space.count;
  return region;
}

/* Gives each update the number of the last one with its key. A hash table finds that for nearly
 * all, and a search of their batch for the rest. */
static void number_totals(const state *s, const int64_t *keys, int64_t count, uint16_t *slots,
                          int64_t *numbers) {
  int64_t mask = s->slot_count - 1;
  for (int64_t i = 0; i < count; i++) slots[(keys[i] ^ keys[i] / MOST_SLOTS) & mask] = (uint16_t)i;
  for (int64_t i = 0; i < count; i++) {
    int64_t last = slots[(keys[i] ^ keys[i] / MOST_SLOTS) & mask];
    if (keys[last] != keys[i]) {
      last = strew_min(i + s->batch_length, count) - 1;
      while (keys[last] != keys[i]) last--;
    }
    numbers[i] = last;
  }
}

/* Each update opens a total. Of those with one key the last takes all their updates, and is also
 * the last to be written back. */
static void reduce_listed(const state *s, const strew_region *region, strew_update_list list,
                          int64_t worker) {
  int64_t numbers[STREW_TILE];
  const int64_t *keys = list.keys;
  if (list.count == 0) return;
  number_totals(s, keys, list.count, strew_buffer_at(s->slots, worker), numbers);
  strew_accumulation totals;
  strew_open_listed(s->job, region, keys, list.count, strew_buffer_at(s->buffers, worker), &totals);
  list.keys = numbers;
  strew_apply(s->job, &totals, &list);
  strew_commit_listed(s->job, &totals, keys, NULL);
}

static void apply_tile(const state *s, const strew_tile *tile, int64_t worker) {
  const strew_job *job = s->job;
  strew_region region = region_of(s, &tile->span);
  strew_update_list list = strew_list_tile(job, &s->tiling, tile, 0);
  list.numbers = s->numbers;
  if (!job->method.is_stateless && !s->period_cells) {
    strew_selection kept;
    if (tile->has_drops) strew_select(job, &list, 0, region.key_count, &kept);
    reduce_listed(s, &region, tile->has_drops ? kept.list : list, worker);
    return;
  }
  strew_accumulation totals;
  strew_open(job, &region, strew_buffer_at(s->buffers, worker), &totals);
  /* The processor follows the cells by itself unless each batch spans several lines. */
  totals.updates.far = s->space.count * s->space.unit / 2 > list.count * STREW_LINE_BYTES;
  if (tile->has_drops) {
    strew_apply_own(job, &totals, &list);
  } else {
    strew_apply(job, &totals, &list);
  }
  strew_commit(job, &totals);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  int64_t units = s->nest.count / s->unit, decoded = 0;
  int64_t end = strew_part_start(units, s->items, item + 1) * s->unit;
  strew_tile tile;
  tile.keys = tile.buffer;
  tile.has_drops = false;
  for (int64_t i = strew_part_start(units, s->items, item) * s->unit; i < end;) {
    strew_seek_span(&s->tiling, &strew_origin, i, end, &tile.span);
    if (!s->keys_repeat || tile.span.count > decoded) {
      tile.has_drops = false;
      tile.keys = strew_decode(s->job, &s->key_map, s->tiling.index, &tile.span, tile.buffer,
                               &tile.has_drops);
      decoded = tile.span.count;
    }
    apply_tile(s, &tile, worker);
    i += tile.span.count;
  }
}

static void write_items(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->items, run_item, argument);
}

static void allocate_totals(state *s, int64_t threads) {
  const strew_job *job = s->job;
  s->period_cells = dense_period_cells(s);
  int64_t totals = s->period_cells ? s->space.count : s->tiling.length;
  s->buffers = strew_allocate_buffers(&job->executor, threads,
                                      strew_buffer_bytes(job, totals, job->width, false));
  if (s->period_cells) return;
  int64_t wanted = strew_min(s->space.count, MOST_SLOTS / STREW_TILE * s->tiling.length);
  s->slot_count = INT64_C(1) << strew_bits_for(wanted);
  s->slots =
      strew_allocate_buffers(&job->executor, threads, s->slot_count * (int64_t)sizeof(uint16_t));
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  int64_t loop_bytes = job->problem->loop_count * (int64_t)sizeof(strew_loop);
  state s = {.job = job, .loops = strew_scratch_allocate(executor->env, loop_bytes)};
  if (!s.loops) return strew_scratch_status(executor->env);
  order_loops(&s);
  /* Given a const pointer into `s`, the analyzer would assume that all of `s` stays as it is. */
  const strew_nest nest = s.nest;
  strew_tile_nest(executor, &nest, true, &s.tiling);
  int64_t *offsets = strew_allocate_list(executor, s.tiling.length);
  if (!offsets) return strew_scratch_status(executor->env);
  number_keys(&s, offsets);
  s.keys_repeat = true;
  for (int l = 0; l < s.tiling.outer.rank; l++) {
    s.keys_repeat &= !strew_loop_moves_index(&s.loops[l], s.nest.terms);
  }
  s.batch_length = batch_length(job);
  s.unit = strew_max(job->problem->gathers ? 1 : s.batch_length, s.tiling.period);
  s.items = strew_item_count(executor, s.nest.count / s.unit,
                             strew_mul_saturate(s.unit, strew_update_work(job)));
  int64_t threads = strew_min(executor->threads, s.items);
  if (job->method.needs_numbers) s.numbers = strew_allocate_list(executor, s.tiling.length);
  for (int64_t i = 0; s.numbers && i < s.tiling.length; i++) {
    s.numbers[i] = i % s.batch_length / (s.batch_length / job->updates.count);
  }
  if (!job->method.is_stateless) allocate_totals(&s, threads);
  return strew_transact(job, &(strew_schedule){threads, NULL, write_items, &s, false});
}

/* Dropping an update would shift the numbers of those after it. */
static bool may_drop(const strew_term *term) {
  return term->bounds == STREW_BOUNDS_DROP && !term->in_range;
}

static bool can_run(const strew_job *job) {
  enum { MOST_TOTAL_BYTES = 256 };
  const strew_method *method = &job->method;
  if (job->batches.rank == 0 || job->sources) return false;
  bool fits_a_tile = batch_length(job) <= job->executor.thresholds.tile;
  if (method->needs_numbers && (!fits_a_tile || may_drop(job->problem->terms))) return false;
  return method->is_stateless ||
         (fits_a_tile && job->width * method->accumulator_bytes <= MOST_TOTAL_BYTES);
}

const strew_strategy strew_flat = {"flat", can_run, run};
