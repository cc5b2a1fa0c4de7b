/* How often the calls of a graph layer wait, launch and allocate. Only the simulator counts. */
#include <stdio.h>
#include "support.h"

enum { NODES = 300, EDGES = 2000, WIDTH = 16 };

typedef struct layer {
  strew_tensor x, y, messages, weights, from, to;
  strew_options options;
} layer;

static strew_tensor zeros(int rank, const int64_t *lengths) {
  static float elements[EDGES * WIDTH];
  return to_device(
      (strew_tensor){.data = elements, .dtype = STREW_FLOAT32, .rank = rank, .shape = lengths});
}

static strew_tensor ends(int64_t step) {
  static const int64_t edges = EDGES;
  int64_t nodes[EDGES];
  for (int64_t i = 0; i < EDGES; i++) nodes[i] = i * step % NODES;
  return to_device((strew_tensor){.data = nodes, .dtype = STREW_INT64, .rank = 1, .shape = &edges});
}

static layer open_layer(strew_bounds bounds) {
  static const int64_t by_node[] = {NODES, WIDTH}, by_edge[] = {EDGES, WIDTH};
  return (layer){zeros(2, by_node),
                 zeros(2, by_node),
                 zeros(2, by_edge),
                 zeros(1, by_edge),
                 ends(7),
                 ends(11),
                 {.bounds = bounds, .stream = device_stream()}};
}

static void close_layer(layer *l) {
  strew_tensor *all[] = {&l->x, &l->y, &l->messages, &l->weights, &l->from, &l->to};
  for (int i = 0; i < COUNT_OF(all); i++) device_free(all[i]->data);
}

/* Returns what has been asked of the device since the last call. */
static device_counts spent(void) {
  static device_counts before;
  device_counts now;
  device_count(&now);
  device_counts since = {now.waits - before.waits, now.launches - before.launches,
                         now.allocations - before.allocations};
  before = now;
  return since;
}

static bool spent_at_most(int64_t waits, int64_t launches, int64_t allocations) {
  device_counts counts = spent();
  return counts.waits == waits && counts.launches > 0 && counts.launches <= launches &&
         counts.allocations <= allocations;
}

static strew_status gather(layer *l, const strew_tensor *from) {
  return strew_gather_slices(NULL, &l->messages, &l->x, from, 0, &l->options);
}

static strew_status reduce(layer *l, const strew_tensor *to, strew_reduce reduction) {
  return strew_segment_reduce(NULL, &l->y, &l->messages, to, NODES, 0, reduction, &l->options);
}

static strew_status propagate(layer *l, const strew_tensor *from, const strew_tensor *to) {
  return strew_propagate(NULL, &l->y, &l->x, from, to, &l->weights, NODES, STREW_ADD, &l->options);
}

static strew_status dot(layer *l, const strew_tensor *from, const strew_tensor *to) {
  return strew_edge_dot(NULL, &l->weights, &l->x, &l->y, from, to, &l->options);
}

static strew_status softmax(layer *l, const strew_tensor *to) {
  return strew_segment_softmax(NULL, &l->weights, &l->weights, to, NODES, 0, false, &l->options);
}

static strew_status weigh_channels(layer *l, const strew_tensor *from, const strew_tensor *to) {
  return strew_propagate(NULL, &l->y, &l->x, from, to, &l->messages, NODES, STREW_ADD, &l->options);
}

TEST(counts_of_a_layer_that_defers) {
  if (!device_count(&(device_counts){0})) return;
  layer l = open_layer(STREW_BOUNDS_DEFER);
  spent();
  CHECK(gather(&l, &l.from) == STREW_OK && spent_at_most(0, 4, 1));
  CHECK(reduce(&l, &l.to, STREW_ADD) == STREW_OK && spent_at_most(0, 3, 1));
  CHECK(reduce(&l, &l.to, STREW_MEAN) == STREW_OK && spent_at_most(0, 3, 1));
  CHECK(reduce(&l, &l.to, STREW_MAX) == STREW_OK && spent_at_most(0, 6, 1));
  CHECK(propagate(&l, &l.from, &l.to) == STREW_OK && spent_at_most(0, 7, 4));
  CHECK(weigh_channels(&l, &l.from, &l.to) == STREW_OK && spent_at_most(0, 8, 3));
  CHECK(dot(&l, &l.from, &l.to) == STREW_OK && spent_at_most(0, 6, 1));
  CHECK(softmax(&l, &l.to) == STREW_OK && spent_at_most(0, 10, 4));
  CHECK(strew_check() == STREW_OK && spent().waits == 1);
  close_layer(&l);
}

TEST(counts_of_a_layer_with_deferred_plans) {
  if (!device_count(&(device_counts){0})) return;
  layer l = open_layer(STREW_BOUNDS_DEFER);
  strew_plan *plans[2];
  spent();
  CHECK(strew_plan_create(NULL, &l.from, NODES, &l.options, &plans[0]) == STREW_OK);
  CHECK(spent_at_most(0, 5, 8));
  CHECK(strew_plan_create(NULL, &l.to, NODES, &l.options, &plans[1]) == STREW_OK);
  CHECK(spent_at_most(0, 5, 8));
  const strew_tensor *from = strew_plan_index(plans[0]), *to = strew_plan_index(plans[1]);
  CHECK(gather(&l, from) == STREW_OK && spent_at_most(0, 2, 1));
  CHECK(reduce(&l, to, STREW_ADD) == STREW_OK && spent_at_most(0, 2, 1));
  CHECK(propagate(&l, from, to) == STREW_OK && spent_at_most(0, 3, 3));
  CHECK(propagate(&l, to, from) == STREW_OK && spent_at_most(0, 3, 3));
  CHECK(weigh_channels(&l, from, to) == STREW_OK && spent_at_most(0, 4, 2));
  CHECK(dot(&l, from, to) == STREW_OK && spent_at_most(0, 2, 1));
  CHECK(softmax(&l, to) == STREW_OK && spent_at_most(0, 5, 4));
  for (int i = 0; i < COUNT_OF(plans); i++) strew_plan_destroy(plans[i]);
  CHECK(spent().waits == 0);
  close_layer(&l);
}

TEST(counts_of_a_layer_that_raises) {
  if (!device_count(&(device_counts){0})) return;
  layer l = open_layer(STREW_BOUNDS_RAISE);
  spent();
  CHECK(gather(&l, &l.from) == STREW_OK && spent_at_most(1, 3, 1));
  CHECK(reduce(&l, &l.to, STREW_ADD) == STREW_OK && spent_at_most(1, 4, 2));
  CHECK(propagate(&l, &l.from, &l.to) == STREW_OK && spent_at_most(1, 5, 4));
  close_layer(&l);
}
