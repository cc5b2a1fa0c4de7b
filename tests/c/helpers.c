#include "helpers.h"

#include <inttypes.h>
#include <sys/mman.h>

void on_every_path(void (*body)(strew_context *context)) {
  static const int threads[] = {1, 2, 7};
  for (int t = 0; t < COUNT_OF(threads); t++) {
    hooks caller;
    hooks_open(&caller, threads[t], TASKS_ON_POOL);
    for (strew_isa isa = STREW_ISA_BASELINE; isa <= strew_best_isa(); isa++) {
      /* First the library's own choice, at its real thresholds. */
      for (int s = -1; s < cpu_strategy_count(); s++) {
        const char *name = s < 0 ? NULL : strew_cpu_strategy_name(s);
        strew_probe probe = {.force_strategy = name, .force_isa = isa, .miniature = s >= 0};
        note("(forced %s, instruction set %d, %d threads)", name ? name : "nothing", (int)isa,
             threads[t]);
        strew_set_probe(&probe);
        body(caller.context);
        strew_set_probe(NULL);
      }
    }
    hooks_close(&caller);
    CHECK(caller.live_bytes == 0);
  }
}

void seeded_case(test_case *test, int64_t seed, int64_t elements) {
  note("--seed %" PRId64, seed);
  choices draws = choices_from_seed((uint64_t)seed);
  case_generate(test, &draws, &(case_limits){.elements = elements, .statistics = seed % 7 == 6});
}

void require_case(const test_case *test, strew_context *context) {
  bool right = case_check(test, context, &on_host);
  if (!right) case_print(test);
  CHECK(right);
}

void *map_lazily(size_t bytes, int protection) {
  void *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}
