/* Elements of other sizes, which the front ends pass as several words. These are three bytes. */
#include "helpers.h"

static const int64_t ELEMENT[] = {3};

static strew_tensor elements(const char *bytes, const int64_t *count) {
  return (strew_tensor){(void *)bytes, STREW_BITS8, 1, count, ELEMENT, {STREW_CPU, 0}};
}

static void *hand_over(void *user, const strew_tensor *result) {
  CHECK(result->rank == 1);
  return user;
}

static void set_up(strew_private_options *options, const char *fill, char *result) {
  strew_private_options_init(options);
  options->words = 3;
  options->base.bounds = STREW_BOUNDS_DROP;
  options->base.fill = fill;
  options->base.new_result = hand_over;
  options->base.new_result_user = result;
}

static void check_reading(strew_context *context) {
  strew_tensor data = elements("abcdefghi", LIST(3));
  const char *fills[] = {NULL, "---", "n/a"},
             *wanted[] = {"ghi\0\0\0abc", "ghi---abc", "ghin/aabc"};
  for (int i = 0; i < COUNT_OF(fills); i++) {
    char result[9];
    strew_private_options options;
    set_up(&options, fills[i], result);
    CHECK(!strew_gather(context, NULL, &data, &INDEX(2, 7, 0), 0, &options.base));
    CHECK(same_bits(result, wanted[i], sizeof result));
  }
}

static void check_writing(strew_context *context) {
  char result[9];
  strew_tensor src = elements("abcdefghi", LIST(3)), out = elements(result, LIST(3));
  strew_private_options options;
  set_up(&options, NULL, result);
  const strew_tensor *index = &INDEX(2, 0, 2);
  CHECK(!strew_segment_reduce(context, NULL, &src, index, 3, 0, STREW_ASSIGN, &options.base));
  CHECK(same_bits(result, "def\0\0\0ghi", sizeof result));
  options.base.fill = "n/a";
  CHECK(!strew_segment_reduce(context, &out, &src, index, 3, 0, STREW_ASSIGN, &options.base));
  CHECK(same_bits(result, "defn/aghi", sizeof result));
  const strew_window backwards = {.rank = 1, .shape = {3}, .steps = {-1}, .starts = {2}};
  CHECK(!strew_index_put_window(context, &out, &out, &backwards, &index, 1, &src, STREW_ASSIGN,
                                &options.base));
  CHECK(same_bits(result, "ghin/adef", sizeof result));
}

TEST(words_are_read_together) { on_every_path(check_reading); }

TEST(words_are_written_together) { on_every_path(check_writing); }
