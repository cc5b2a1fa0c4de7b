/* How much of its thread's stack a call takes. Each stack here is painted, and so shows its use. */
#include <pthread.h>
#include <sys/mman.h>

#include "helpers.h"
#include "os/stack.h"

enum { CALL_BYTES = 16 << 10 /* The manual promises this. */, PAINT = 0xA5 };

static struct {
  unsigned char *bottom;
  unsigned char *call_top;
  int64_t most_used;
} stack;

static void note_use(const unsigned char *top) {
  const unsigned char *lowest = stack.bottom;
  while (*lowest == PAINT) lowest++;
  if (top - lowest > stack.most_used) stack.most_used = top - lowest;
}

/* The last upload comes just before a call, and the first download just after it. */
static void *upload_and_paint(void *user, const void *bytes, size_t size) {
  enum { MARGIN = 1024 };
  void *copy = on_host.upload(user, bytes, size);
  stack.call_top = __builtin_frame_address(0);
  memset(stack.bottom, PAINT, (size_t)(stack.call_top - MARGIN - stack.bottom));
  return copy;
}

static void measure_and_download(void *user, void *bytes, void *copy, size_t size) {
  if (stack.call_top) note_use(stack.call_top);
  stack.call_top = NULL;
  on_host.download(user, bytes, copy, size);
}

static void run_on_stack(size_t bytes, void *(*body)(void *), void *argument) {
#ifdef SANITIZED
  skip_test("a sanitizer changes the frames");
#endif
  pthread_attr_t attributes;
  pthread_t thread;
  stack.bottom = map_lazily(bytes, PROT_READ | PROT_WRITE);
  CHECK(!pthread_attr_init(&attributes) &&
        !pthread_attr_setstack(&attributes, stack.bottom, bytes));
  CHECK(!pthread_create(&thread, &attributes, body, argument) && !pthread_join(thread, NULL));
}

static void check_cases(strew_context *context) {
  static int64_t seed;
  static test_case test;
  const placement painted = {.upload = upload_and_paint, .download = measure_and_download};
  seed_range range = seeds(30);
  for (int64_t i = range.first; i < range.end; i++) {
    seeded_case(&test, seed++, 600);
    CHECK(case_check(&test, context, &painted));
    case_free(&test);
  }
}

static void *check_every_path(void *unused) {
  on_every_path(check_cases);
  return unused;
}

TEST(a_call_takes_little_of_a_small_stack) {
  run_on_stack(STREW_ROOMY_STACK_BYTES - (64 << 10), check_every_path, NULL);
  note("(%lld bytes)", (long long)stack.most_used);
  CHECK(stack.most_used <= CALL_BYTES);
}

/* The other half is for the caller's own functions. */
TEST(a_call_takes_at_most_half_of_a_roomy_stack) {
  run_on_stack((size_t)2 * STREW_ROOMY_STACK_BYTES, check_every_path, NULL);
  note("(%lld bytes)", (long long)stack.most_used);
  CHECK(stack.most_used > CALL_BYTES && stack.most_used <= STREW_ROOMY_STACK_BYTES / 2);
}

static void *check_and_hand_over(void *user, const strew_tensor *result) {
  (void)result;
  uintptr_t height = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.bottom;
  CHECK(height < STREW_ROOMY_STACK_BYTES);
  return user;
}

static void *gather_into_new(void *result) {
  strew_options options = {.new_result = check_and_hand_over, .new_result_user = result};
  CHECK(!strew_gather(NULL, NULL, &FLOATS(4, 5), &INDEX(1, 0), 0, &options));
  return NULL;
}

TEST(a_new_result_is_asked_for_on_the_callers_stack) {
  float result[2];
  run_on_stack(STREW_ROOMY_STACK_BYTES - (64 << 10), gather_into_new, result);
  CHECK(HOLDS(float, result, 5, 4));
}
