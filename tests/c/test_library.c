/* Names, contexts and the environment. */
#include <stdlib.h>

#include "helpers.h"
#include "system.h"

#if defined(SANITIZED) && defined(NDEBUG)
#error "The sanitizer builds must keep assert() on."
#endif

TEST(the_version_matches_the_header) { CHECK(strcmp(strew_version(), STREW_VERSION) == 0); }

TEST(reductions_parse_in_any_letter_case) {
  static const char *const names[][3] = {{"assign", "None", "UPDATE"}, {"add", "Sum", "ADD"},
                                         {"mul", "Multiply", "PROD"},  {"min", "aMin", "MIN"},
                                         {"max", "aMax", "MAX"},       {"mean", "Mean", "MEAN"}};
  static const char *const strangers[] = {"", "ad", "adds", " add", "median"};
  strew_reduce reduce = STREW_MEAN;
  for (int r = 0; r < COUNT_OF(names); r++) {
    for (int i = 0; i < 3; i++)
      CHECK(!strew_parse_reduce(names[r][i], &reduce) && (int)reduce == r);
  }
  for (int i = 0; i < COUNT_OF(strangers); i++) {
    CHECK(refused(strew_parse_reduce(strangers[i], &reduce), STREW_ERROR_VALUE, strangers[i]));
    for (int r = 0; r < COUNT_OF(names); r++) CHECK(strstr(strew_error_message(), names[r][0]));
  }
  CHECK(refused(strew_parse_reduce(NULL, &reduce), STREW_ERROR_VALUE, "null"));
  CHECK(reduce == STREW_MEAN);
}

static void *allocate_nothing(void *user, size_t bytes) {
  (void)user;
  (void)bytes;
  return NULL;
}

static void release_nothing(void *user, void *memory, size_t bytes) {
  (void)user;
  (void)bytes;
  CHECK(memory == NULL);
}

static bool context_is_refused(strew_context_options options, strew_status status,
                               const char *words) {
  strew_context *context = NULL;
  return refused(strew_context_create(&options, &context), status, words) && context == NULL;
}

TEST(bad_contexts_are_refused) {
  CHECK(context_is_refused((strew_context_options){.threads = -1}, STREW_ERROR_VALUE, "-1"));
  CHECK(context_is_refused((strew_context_options){.threads = 1025}, STREW_ERROR_VALUE, "1024"));
  CHECK(
      context_is_refused((strew_context_options){.reserved[6] = 1}, STREW_ERROR_VALUE, "reserved"));
  CHECK(context_is_refused((strew_context_options){.allocator.allocate = allocate_nothing},
                           STREW_ERROR_VALUE, "allocator"));
  CHECK(context_is_refused(
      (strew_context_options){.allocator = {allocate_nothing, release_nothing, NULL}},
      STREW_ERROR_MEMORY, "memory"));
  CHECK(refused(strew_context_create(NULL, NULL), STREW_ERROR_VALUE, "null"));
  strew_context_destroy(NULL);
}

TEST(each_context_has_its_own_thread_count) {
  int64_t usual = strew_get_num_threads(NULL);
  strew_context *context;
  CHECK(!strew_context_create(NULL, &context) && strew_get_num_threads(context) == usual);
  CHECK(!strew_set_num_threads(context, 1024) && !strew_set_num_threads(NULL, 5));
  CHECK(refused(strew_set_num_threads(context, 1025), STREW_ERROR_VALUE, "1025"));
  CHECK(strew_get_num_threads(context) == 1024 && strew_get_num_threads(NULL) == 5);
  CHECK(!strew_set_num_threads(NULL, 0) && strew_get_num_threads(NULL) == usual);
  strew_context_destroy(context);
}

/* The library reads its environment once, so each setting is tried in a child. */
static void set_variable(const char *name, const char *value) {
  note("(%s=%s)", name, value ? value : "");
  CHECK((value ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

static int64_t expected_threads;
static void check_threads(void) { CHECK(strew_get_num_threads(NULL) == expected_threads); }

TEST(the_environment_sets_the_thread_count) {
  static const struct {
    const char *strew, *omp;
    int64_t threads;
  } settings[] = {{"5", "3", 5},        {NULL, "3", 3},  {NULL, "4,2", 4}, {" 6 ", NULL, 6},
                  {"", "3", 3},         {"0", "3", 3},   {"-2", "3", 3},   {"many", "3", 3},
                  {"5000", NULL, 1024}, {NULL, NULL, 1}, {"2x", "x", 1},   {"1,000", "3", 3},
                  {"2.5", "3", 3},      {"1e3", "3", 3}, {"1 000", "3", 3}};
  pin_thread();
  for (int i = 0; i < COUNT_OF(settings); i++) {
    set_variable("OMP_NUM_THREADS", settings[i].omp);
    set_variable("STREW_NUM_THREADS", settings[i].strew);
    expected_threads = settings[i].threads;
    CHECK(passes_in_child(check_threads));
  }
}

static const char *const isa_names[] = {NULL, "baseline", "avx2", "avx512"};
static strew_isa isa_cap;

static void check_isa(void) {
  const char *expected = isa_names[isa_cap < strew_best_isa() ? isa_cap : strew_best_isa()];
  float d[] = {1};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  strew_probe probe = {0};
  strew_set_probe(&probe);
  CHECK(!strew_scatter(NULL, &data, &data, &INDEX(0), &FLOATS(2), 0, STREW_ADD, NULL) && d[0] == 3);
  strew_set_probe(NULL);
  CHECK(strcmp(strew_instruction_set(), expected) == 0 && strcmp(probe.isa, expected) == 0);
}

TEST(the_environment_caps_the_instruction_set) {
  for (isa_cap = STREW_ISA_BASELINE; isa_cap <= STREW_ISA_AVX512; isa_cap++) {
    set_variable("STREW_ISA", isa_names[isa_cap]);
    CHECK(passes_in_child(check_isa));
  }
  isa_cap = STREW_ISA_AVX512;
  set_variable("STREW_ISA", NULL);
  CHECK(passes_in_child(check_isa));
}
