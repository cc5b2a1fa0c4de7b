/* Each TEST runs in a process of its own that has not yet called strew, so it may set the
 * environment or a limit, and a crash fails it alone. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#define TEST(name)                                                                          \
  static void name(void);                                                                   \
  __attribute__((constructor)) static void register_##name(void) { add_test(#name, name); } \
  static void name(void)

/* Ends the test unless the condition holds. */
#define CHECK(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, #condition))

void add_test(const char *name, void (*body)(void));
_Noreturn void fail_test(const char *file, int line, const char *condition);

/* For a test that this build or machine cannot run. It is reported, and does not count as passed.
 */
_Noreturn void skip_test(const char *reason);

/* Says what the test is doing. The last note is printed if it fails or crashes. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Runs `body` in a child process; true if it returned. */
bool passes_in_child(void (*body)(void));

typedef struct seed_range {
  int64_t first;
  int64_t end;
  int64_t full_end; /* A test that has not yet met all its paths may go on to here. */
} seed_range;

/* `count` seeds scaled by --percent, or the one given by --seed. */
seed_range seeds(int64_t count);

/* How many cases must take a path that one in `odds` should take. It is never 0, but for --seed. */
int64_t quota(seed_range range, int64_t odds);

#endif
