/* A program that closes the library, or its own module that holds it, after a threaded call. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "helpers.h"

typedef __typeof__(strew_set_num_threads) threads_fn;
typedef __typeof__(strew_gather_slices) gather_fn;

static void *symbol(void *module, const char *name) {
  void *address = module ? dlsym(module, name) : NULL;
  CHECK(address != NULL);
  return address;
}

static void call_then_close(const char *path, void *module, threads_fn *set_threads,
                            gather_fn *gather) {
  enum { ROWS = 1 << 16, WIDTH = 16 };
  static float row[WIDTH] = {7}, rows[ROWS][WIDTH];
  static int64_t zeros[ROWS];
  CHECK(!set_threads(NULL, 4));
  CHECK(!gather(NULL, &TENSOR(STREW_FLOAT32, rows, ROWS, WIDTH),
                &TENSOR(STREW_FLOAT32, row, 1, WIDTH), &VECTOR(STREW_INT64, zeros), 0, NULL));
  CHECK(dlclose(module) == 0 && rows[ROWS - 1][0] == 7);
  /* The workers are still spinning. Any that sleeps first would not crash, hence the last check. */
  usleep(20000);
  CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL);
}

TEST(closing_the_shared_library_does_no_harm) {
  void *module = dlopen(SHARED_LIBRARY, RTLD_NOW);
  call_then_close(SHARED_LIBRARY, module, (threads_fn *)symbol(module, "strew_set_num_threads"),
                  (gather_fn *)symbol(module, "strew_gather_slices"));
}

TEST(closing_a_module_that_holds_the_static_library_does_no_harm) {
  void *module = dlopen(PLUGIN, RTLD_NOW);
  call_then_close(PLUGIN, module, *(threads_fn **)symbol(module, "plugin_set_num_threads"),
                  *(gather_fn **)symbol(module, "plugin_gather_slices"));
}
