/* The updates are sorted by key, and then reduced a few groups at a time. This keeps no state for
 * the target as a whole, so it serves every scatter, however sparse. */
#include <string.h>

#include "cpu/exec/feed.h"
#include "cpu/group/plan.h"
#include "cpu/strategies/strategy.h"

/* A batch's updates in order of their keys. */
typedef struct ordering {
  strew_sorted sorted;
  const int64_t *offsets; /* With several loops of updates, these lead to each one's values. */
} ordering;

typedef struct state {
  const strew_job *job;
  ordering order;        /* It serves every batch, if they share their index. */
  int64_t groups;        /* These divide the batches among items. */
  int64_t spans;         /* These divide the keys of each batch. */
  int64_t pieces;        /* These divide the rows of a span that has a hot key. */
  int64_t open_columns;  /* Totals are open for at most this many columns at a time, */
  int64_t open_keys;     /* and for at most this many keys. */
  strew_buffers sorters; /* There is one for each thread, or one for them all. */
  strew_buffers buffers;
} state;

/* ---- Sorting ---- */

typedef struct listing {
  const strew_job *job;
  const strew_place *batch;
  int64_t items, *keys, *offsets;
} listing;

static void list_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const listing *l = argument;
  const strew_job *job = l->job;
  int64_t end = strew_part_start(job->updates.count, l->items, item + 1);
  strew_tile tile;
  for (int64_t i = strew_part_start(job->updates.count, l->items, item); i < end;) {
    strew_read_tile(job, l->batch, i, end, &tile);
    strew_update_list list = strew_list_tile(job, &job->tiling, &tile, i);
    memcpy(l->keys + i, list.keys, (size_t)list.count * sizeof *list.keys);
    int64_t base = list.values - (job->problem->values + l->batch->values);
    for (int64_t j = 0; l->offsets && j < list.count; j++) {
      l->offsets[i + j] = base + (list.positions ? list.positions[j] : j) * list.stride;
    }
    i += list.count;
  }
}

static int64_t list_words(const strew_job *job) {
  return strew_mul_saturate(job->updates.count, job->updates.rank > 1 ? 2 : 1);
}

static int64_t sorter_bytes(const strew_job *job, int64_t threads) {
  return list_words(job) * (int64_t)sizeof(int64_t) + strew_sort_bytes(job->updates.count, threads);
}

static ordering order_batch(const strew_job *job, const strew_place *batch, int64_t threads,
                            int64_t *sorter) {
  const strew_executor *executor = &job->executor;
  int64_t count = job->updates.count;
  listing l = {job, batch, 1, sorter, job->updates.rank > 1 ? sorter + count : NULL};
  if (threads > 1) l.items = strew_item_count(executor, count, sizeof(int64_t));
  strew_execute_on(executor, threads, l.items, list_part, &l);
  return (ordering){
      strew_sort(executor, threads, l.keys, count, job->key_count, sorter + list_words(job)),
      l.offsets};
}

/* ---- Reducing ---- */

/* Some of a batch's sorted updates, and the part of the target that they meet. */
typedef struct piece {
  const ordering *order;
  int64_t first, end;
  char *values;
  strew_region region;
} piece;

static int64_t position_at(const ordering *order, int64_t i) {
  int64_t position = strew_position_at(&order->sorted, i);
  return order->offsets ? order->offsets[position] : position;
}

static strew_update_list list_of(const strew_job *job, const piece *p, int64_t count) {
  return (strew_update_list){.count = count,
                             .values = p->values,
                             .stride = p->order->offsets ? 1 : job->updates.inner->values};
}

static void fold_into_target(const strew_job *job, const piece *p) {
  int64_t keys[STREW_TILE], positions[STREW_TILE];
  const ordering order = *p->order;
  strew_accumulation totals;
  strew_open(job, &p->region, NULL, &totals);
  totals.updates.scattered = true;
  totals.updates.far = !p->region.data.at;
  for (int64_t i = p->first, count; i < p->end; i += count) {
    count = strew_min(p->end - i, job->executor.thresholds.tile);
    for (int64_t j = 0; j < count; j++) {
      keys[j] = strew_key_at(&order.sorted, i + j);
      positions[j] = position_at(&order, i + j);
    }
    strew_update_list list = list_of(job, p, count);
    list.keys = keys;
    list.positions = positions;
    strew_apply(job, &totals, &list);
  }
}

/* Lists the keys and the starts of up to `most` groups, and then the end of the last. Where a group
 * ends would be mispredicted, so no branch depends on it. */
static int64_t find_groups(strew_sorted sorted, int64_t first, int64_t end, int64_t most,
                           int64_t *keys, int64_t *starts) {
  int64_t last = 0, previous = strew_key_at(&sorted, first);
  keys[0] = previous;
  starts[0] = first;
  starts[1] = first + 1;
  for (int64_t i = first + 1; i < end; i++) {
    int64_t key = strew_key_at(&sorted, i);
    last += key != previous;
    if (last == most) return most;
    keys[last] = previous = key;
    starts[last + 1] = i + 1;
  }
  return last + 1;
}

static void apply_groups(const strew_job *job, const piece *p, const int64_t *starts, int64_t count,
                         strew_accumulation *totals) {
  int64_t numbers[STREW_TILE], positions[STREW_TILE];
  const ordering order = *p->order;
  for (int64_t i = starts[0], group = 0, end = starts[count], some; i < end; i += some) {
    some = strew_min(end - i, job->executor.thresholds.tile);
    for (int64_t j = 0; j < some; j++) {
      group += i + j == starts[group + 1];
      numbers[j] = group;
      positions[j] = position_at(&order, i + j);
    }
    strew_update_list list = list_of(job, p, some);
    list.keys = numbers;
    list.positions = positions;
    strew_apply(job, totals, &list);
  }
}

static void fold_through_buffer(const state *s, const piece *p, void *buffer) {
  const strew_job *job = s->job;
  int64_t keys[STREW_TILE], starts[STREW_TILE + 1] = {0};
  strew_region_back_up(job, &p->region, p->region.target);
  strew_region_copy_in(job, &p->region, false);
  for (int64_t i = p->first, count; i < p->end; i = starts[count]) {
    count = find_groups(p->order->sorted, i, p->end, s->open_keys, keys, starts);
    strew_accumulation totals;
    strew_open_listed(job, &p->region, keys, count, buffer, &totals);
    /* The starts give the counts. */
    if (!job->method.starts_from_first) totals.hits_kind = STREW_HITS_IGNORED;
    totals.updates.scattered = true;
    apply_groups(job, p, starts, count, &totals);
    strew_commit_listed(job, &totals, keys, starts);
  }
}

static void fold_keys(const state *s, const ordering *order, const strew_place *batch,
                      const int64_t keys[2], const int64_t columns[2], int64_t worker) {
  const strew_job *job = s->job;
  piece p = {.order = order,
             .first = strew_first_entry(&order->sorted, keys[0]),
             .end = strew_first_entry(&order->sorted, keys[1]),
             .values = job->problem->values + batch->values};
  for (int64_t column = columns[0]; column < columns[1]; column += s->open_columns) {
    p.region = strew_region_of(job, batch, keys[0], keys[1], job->row, column,
                               strew_min(column + s->open_columns, columns[1]));
    if (job->method.is_stateless) {
      fold_into_target(job, &p);
    } else {
      fold_through_buffer(s, &p, strew_buffer_at(s->buffers, worker));
    }
  }
}

/* ---- Dividing the work ---- */

/* Spans have about equal work: their updates, and the rows that they copy in. */
static int64_t span_start(const state *s, int64_t span) {
  const strew_job *job = s->job;
  const strew_sorted *sorted = &s->order.sorted;
  if (span == s->spans) return job->key_count;
  int64_t copies = job->transaction->copies_in, low = 0, high = sorted->count;
  int64_t work = strew_part_start(sorted->count + copies * job->key_count, s->spans, span);
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (middle + copies * strew_key_at(sorted, middle) < work) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return strew_max(low > 0 ? strew_key_at(sorted, low - 1) + 1 : 0, copies * (work - low));
}

static void run_span(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  const strew_job *job = s->job;
  const strew_sorted *sorted = &s->order.sorted;
  int64_t part = item % s->pieces, span = item / s->pieces % s->spans;
  int64_t group = item / s->pieces / s->spans, threads = job->executor.threads;
  int64_t keys[2] = {span_start(s, span), span_start(s, span + 1)};
  int64_t count = strew_first_entry(sorted, keys[1]) - strew_first_entry(sorted, keys[0]);
  bool is_hot = count * 4 * threads > sorted->count && count * s->spans > 2 * sorted->count;
  int64_t pieces = is_hot || s->spans < threads ? s->pieces : 1;
  if (part >= pieces || keys[0] == keys[1]) return;
  int64_t columns[2] = {strew_part_start(job->width, pieces, part),
                        strew_part_start(job->width, pieces, part + 1)};
  int64_t end = strew_part_start(job->batches.count, s->groups, group + 1);
  for (int64_t i = strew_part_start(job->batches.count, s->groups, group); i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    fold_keys(s, &s->order, &batch, keys, columns, worker);
  }
}

static void sort_shared_index(void *argument) {
  state *s = argument;
  s->order =
      order_batch(s->job, &strew_origin, s->job->executor.threads, strew_buffer_at(s->sorters, 0));
}

static void write_spans(void *argument) {
  state *s = argument;
  const strew_job *job = s->job;
  const strew_executor *executor = &job->executor;
  bool copies_in = job->transaction->copies_in;
  int64_t rows = s->order.sorted.count + (copies_in ? job->key_count : 0);
  int64_t work = strew_mul_saturate(rows, strew_update_work(job));
  s->groups = strew_item_count(executor, job->batches.count, work);
  s->spans = strew_divide_up(strew_item_count(executor, rows, strew_update_work(job)), s->groups);
  /* A span's rows are then folded while they are still in the cache. */
  if (copies_in) s->spans = strew_max(s->spans, work / executor->thresholds.core_bytes / 2);
  s->spans = strew_clamp(s->spans, 1, strew_max(rows, 1));
  s->pieces = strew_clamp(job->row_bytes / STREW_LINE_BYTES, 1,
                          strew_divide_up(executor->threads, s->groups));
  strew_execute(executor, s->groups * s->spans * s->pieces, run_span, s);
}

static void run_batches(void *argument, int64_t group, int64_t worker) {
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t keys[2] = {0, job->key_count}, columns[2] = {0, job->width};
  int64_t end = strew_part_start(job->batches.count, s->groups, group + 1);
  for (int64_t i = strew_part_start(job->batches.count, s->groups, group); i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    ordering order = order_batch(job, &batch, 1, strew_buffer_at(s->sorters, worker));
    fold_keys(s, &order, &batch, keys, columns, worker);
  }
}

static void write_batches(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->groups, run_batches, argument);
}

/* The open totals stay in the first cache. */
static void allocate_totals(state *s, int64_t threads) {
  const strew_job *job = s->job;
  int64_t tile = job->executor.thresholds.tile, room = 32 * tile / job->method.accumulator_bytes;
  s->open_columns = strew_min(job->width, room / 4);
  s->open_keys = strew_min(strew_min(room / s->open_columns, tile), job->updates.count);
  s->buffers = strew_allocate_buffers(
      &job->executor, threads, strew_buffer_bytes(job, s->open_keys, s->open_columns, false));
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  const strew_plan *plan = strew_plan_of(job);
  const strew_cpu_plan *grouping = plan ? plan->grouping : NULL;
  state s = {.job = job, .open_columns = job->width};
  strew_schedule schedule = {executor->threads, NULL, write_spans, &s, true};
  if (grouping && grouping->sorted.entries) {
    s.order.sorted = grouping->sorted;
  } else if (job->shares_index) {
    s.sorters = strew_allocate_buffers(executor, 1, sorter_bytes(job, executor->threads));
    schedule.read_keys = sort_shared_index;
  } else {
    s.groups = strew_item_count(executor, job->batches.count, strew_batch_work(job));
    schedule.threads = strew_min(executor->threads, s.groups);
    s.sorters = strew_allocate_buffers(executor, schedule.threads, sorter_bytes(job, 1));
    schedule.write = write_batches;
  }
  if (!job->method.is_stateless) allocate_totals(&s, schedule.threads);
  return strew_transact(job, &schedule);
}

static bool can_run(const strew_job *job) { return !job->problem->gathers; }

const strew_strategy strew_fold = {"fold", can_run, run};
