/* What a call does besides computing: graphs, dry runs, scratch and messages. */
#include <stdlib.h>
#include <string.h>

#include "support.h"

static const int64_t three = 3, four = 4;

typedef struct scene {
  strew_tensor data; /* {1, 2, 3} */
  strew_tensor index;
  strew_tensor src; /* {10, 20, 30, 40} */
  strew_options options;
} scene;

static strew_tensor line(const void *elements, strew_dtype dtype, const int64_t *length) {
  return to_device(
      (strew_tensor){.data = (void *)elements, .dtype = dtype, .rank = 1, .shape = length});
}

static scene open_scene(const int64_t index[4], strew_bounds bounds) {
  return (scene){line((float[]){1, 2, 3}, STREW_FLOAT32, &three),
                 line(index, STREW_INT64, &four),
                 line((float[]){10, 20, 30, 40}, STREW_FLOAT32, &four),
                 {.bounds = bounds, .stream = device_stream()}};
}

static void close_scene(scene *s) {
  device_free(s->data.data);
  device_free(s->index.data);
  device_free(s->src.data);
}

static strew_status update(scene *s, const strew_tensor *index, const strew_tensor *src,
                           strew_reduce reduce) {
  return strew_scatter_slices(NULL, &s->data, &s->data, index, src, 0, reduce, &s->options);
}

static bool said(const char *words) { return strstr(strew_error_message(), words) != NULL; }

TEST(graph_with_a_plan_reads_new_values) {
  scene s = open_scene((int64_t[]){2, 0, 2, -1}, STREW_BOUNDS_RAISE);
  strew_plan *plan;
  CHECK(strew_plan_create(NULL, &s.index, 3, &s.options, &plan) == STREW_OK);
  device_begin_capture();
  CHECK(update(&s, strew_plan_index(plan), &s.src, STREW_ADD) == STREW_OK);
  device_end_capture();
  CHECK(holds(s.data, (float[]){1, 2, 3}));
  device_replay();
  CHECK(holds(s.data, (float[]){21, 2, 83}));
  device_upload(s.src.data, (float[]){1, 2, 3, 4}, tensor_bytes(s.src));
  device_replay();
  CHECK(holds(s.data, (float[]){23, 2, 91}));
  strew_plan_destroy(plan);
  close_scene(&s);
}

TEST(graph_reads_new_indices_and_keeps_a_host_value) {
  scene s = open_scene((int64_t[]){2, 7, 2, 0}, STREW_BOUNDS_DROP);
  float value = 5;
  device_begin_capture();
  CHECK(update(&s, &s.index, &(strew_tensor){.data = &value, .dtype = STREW_FLOAT32}, STREW_MUL) ==
        STREW_OK);
  device_end_capture();
  value = 0;
  device_replay();
  CHECK(holds(s.data, (float[]){5, 2, 75}));
  device_upload(s.index.data, (int64_t[]){1, 9, 9, 9}, tensor_bytes(s.index));
  device_replay();
  CHECK(holds(s.data, (float[]){5, 10, 75}));
  close_scene(&s);
}

static bool refused_to_capture(strew_status status, const char *reason) {
  return status == STREW_ERROR_DEVICE && said("CUDA graph") && said(reason);
}

TEST(graph_refuses_calls_that_wait_and_survives) {
  scene s = open_scene((int64_t[]){2, 0, 2, 1}, STREW_BOUNDS_RAISE);
  strew_tensor mask = line((bool[]){true, false, true}, STREW_BOOL, &three);
  strew_tensor one = {.data = &(float){1}, .dtype = STREW_FLOAT32};
  strew_plan *plan;
  device_begin_capture();
  CHECK(refused_to_capture(update(&s, &s.index, &s.src, STREW_ADD), "check the indices"));
  s.options.bounds = STREW_BOUNDS_CLIP;
  CHECK(refused_to_capture(strew_plan_create(NULL, &s.index, 3, &s.options, &plan), "plan"));
  CHECK(refused_to_capture(strew_plan_from_offsets(NULL, &s.index, &s.options, &plan), "plan"));
  CHECK(refused_to_capture(strew_index_put(NULL, &s.data, &s.data, (const strew_tensor *[]){&mask},
                                           1, &one, STREW_ADD, &s.options),
                           "mask"));
  CHECK(refused_to_capture(strew_segment_reduce(NULL, &s.data, &s.src, &s.index, STREW_DEFAULT_SIZE,
                                                0, STREW_ADD, &s.options),
                           "give a size"));
  CHECK(update(&s, &s.index, &s.src, STREW_MAX) == STREW_OK);
  device_end_capture();
  device_replay();
  CHECK(holds(s.data, (float[]){20, 40, 30}));
  device_free(mask.data);
  close_scene(&s);
}

TEST(bad_index_leaves_the_target_and_the_device_usable) {
  scene s = open_scene((int64_t[]){0, 1, 7, 8}, STREW_BOUNDS_RAISE);
  for (strew_reduce reduce = STREW_ASSIGN; reduce <= STREW_MEAN; reduce++) {
    CHECK(update(&s, &s.index, &s.src, reduce) == STREW_ERROR_INDEX);
    CHECK(said("index 7 at position 2") && said("length 3"));
    CHECK(holds(s.data, (float[]){1, 2, 3}));
  }
  s.options.bounds = STREW_BOUNDS_WRAP;
  CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_OK);
  CHECK(holds(s.data, (float[]){11, 52, 43}));
  close_scene(&s);
}

TEST(deferred_error_is_reported_once) {
  scene s = open_scene((int64_t[]){0, 1, 7, 8}, STREW_BOUNDS_DEFER);
  for (strew_reduce reduce = STREW_ASSIGN; reduce <= STREW_MEAN; reduce++) {
    CHECK(update(&s, &s.index, &s.src, reduce) == STREW_OK);
    CHECK(holds(s.data, (float[]){1, 2, 3}));
    CHECK(strew_check() == STREW_ERROR_INDEX);
    CHECK(said("index 7 at position 2 is out of range for axis 0 of length 3"));
    CHECK(strew_check() == STREW_OK && !said("index"));
  }
  close_scene(&s);
}

TEST(deferred_error_stops_the_next_call_that_would_raise) {
  static const strew_bounds modes[] = {STREW_BOUNDS_RAISE, STREW_BOUNDS_DEFER};
  for (int m = 0; m < COUNT_OF(modes); m++) {
    scene s = open_scene((int64_t[]){0, 1, 7, 8}, STREW_BOUNDS_DEFER);
    CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_OK);
    s.options.bounds = STREW_BOUNDS_DROP;
    CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_OK);
    device_upload(s.index.data, (int64_t[]){2, 2, 2, 2}, tensor_bytes(s.index));
    s.options.bounds = modes[m];
    CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_ERROR_INDEX && said("index 7"));
    CHECK(holds(s.data, (float[]){11, 22, 3}));
    CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_OK && strew_check() == STREW_OK);
    CHECK(holds(s.data, (float[]){11, 22, 103}));
    close_scene(&s);
  }
}

TEST(graph_checks_each_replay_and_keeps_the_first_error) {
  for (int is_planned = 0; is_planned < 2; is_planned++) {
    scene s = open_scene((int64_t[]){2, 0, 2, -4}, STREW_BOUNDS_DEFER);
    strew_plan *plan = NULL;
    device_begin_capture();
    if (is_planned) CHECK(strew_plan_create(NULL, &s.index, 3, &s.options, &plan) == STREW_OK);
    CHECK(update(&s, plan ? strew_plan_index(plan) : &s.index, &s.src, STREW_ADD) == STREW_OK);
    strew_plan_destroy(plan);
    device_end_capture();
    device_replay();
    device_upload(s.index.data, (int64_t[]){5, 0, 2, 1}, tensor_bytes(s.index));
    device_replay();
    CHECK(holds(s.data, (float[]){1, 2, 3}));
    device_upload(s.index.data, (int64_t[]){2, 0, 2, 1}, tensor_bytes(s.index));
    device_replay();
    CHECK(holds(s.data, (float[]){21, 42, 43}));
    CHECK(strew_check() == STREW_ERROR_INDEX && said("index -4 at position 3"));
    device_replay();
    CHECK(strew_check() == STREW_OK);
    close_scene(&s);
  }
}

TEST(bad_offsets_get_the_message_of_the_cpu) {
  static const int64_t offsets[][4] = {{1, 2, 3, 4}, {0, 3, 2, 1}, {0, 0, 0, -1}};
  strew_options options = {.stream = device_stream()};
  for (int i = 0; i < COUNT_OF(offsets); i++) {
    strew_tensor here = {
        .data = (void *)offsets[i], .dtype = STREW_INT64, .rank = 1, .shape = &four};
    strew_tensor there = to_device(here);
    strew_plan *plan;
    CHECK(strew_plan_from_offsets(NULL, &here, &options, &plan) == STREW_ERROR_VALUE);
    char *expected = strdup(strew_error_message());
    note("the CPU said: %s", expected);
    CHECK(strew_plan_from_offsets(NULL, &there, &options, &plan) == STREW_ERROR_VALUE);
    CHECK(said(expected));
    free(expected);
    device_free(there.data);
  }
}

TEST(wrong_devices_are_named) {
  scene s = open_scene((int64_t[]){2, 0, 2, 1}, STREW_BOUNDS_RAISE);
  strew_tensor on_cpu = s.src;
  on_cpu.data = (float[]){10, 20, 30, 40};
  on_cpu.device = (strew_device){STREW_CPU, 0};
  CHECK(update(&s, &s.index, &on_cpu, STREW_ADD) == STREW_ERROR_VALUE && said("cuda:0"));
  s.data.device.id = s.index.device.id = s.src.device.id = 999;
  CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_ERROR_DEVICE);
  CHECK(said("no CUDA device 999"));
  close_scene(&s);
}

TEST(dry_run_reports_and_writes_nothing) {
  scene s = open_scene((int64_t[]){2, 0, 2, 1}, STREW_BOUNDS_RAISE);
  strew_probe probe = {.force_strategy = "sorted", .dry_run = true};
  strew_set_probe(&probe);
  CHECK(update(&s, &s.index, &s.src, STREW_ADD) == STREW_OK);
  CHECK(strcmp(probe.strategy, "sorted") == 0 && probe.scratch_bytes > 0);
  CHECK(holds(s.data, (float[]){1, 2, 3}));
  close_scene(&s);
}

TEST(scratch_in_place_follows_the_updates) {
  const int64_t length = 1 << 22;
  scene s = open_scene((int64_t[]){length - 1, 0, 2, 0}, STREW_BOUNDS_RAISE);
  device_free(s.data.data);
  void *zeros = must_allocate((size_t)length * sizeof(float));
  s.data = line(zeros, STREW_FLOAT32, &length);
  strew_probe probe = {0};
  strew_set_probe(&probe);
  for (strew_reduce reduce = STREW_ASSIGN; reduce <= STREW_MEAN; reduce++) {
    CHECK(update(&s, &s.index, &s.src, reduce) == STREW_OK && probe.scratch_bytes < 1 << 16);
  }
  strew_plan *plan;
  CHECK(strew_plan_create(NULL, &s.index, length, &s.options, &plan) == STREW_OK);
  CHECK(probe.scratch_bytes < 1 << 16);
  strew_plan_destroy(plan);
  strew_release_memory();
  free(zeros);
  close_scene(&s);
}
