/* The comparison is only as good as its reference and its checker. */
#include <math.h>
#include <stdio.h>

#include "helpers.h"

static int half_bits(strew_dtype dtype, double value) {
  uint16_t bits;
  store_real(dtype, &bits, value);
  return bits;
}

static double half_value(strew_dtype dtype, int bits) {
  return load_real(dtype, &(uint16_t){bits});
}

TEST(the_reference_rounds_halves_to_nearest_even) {
  CHECK(half_value(STREW_FLOAT16, 0x7bff) == 65504 && half_value(STREW_FLOAT16, 1) == 0x1p-24);
  CHECK(half_bits(STREW_FLOAT16, 65519.99) == 0x7bff && half_bits(STREW_FLOAT16, 65520) == 0x7c00);
  CHECK(half_value(STREW_BFLOAT16, 0xc049) == -3.140625 &&
        half_value(STREW_BFLOAT16, 1) == 0x1p-133);
  for (strew_dtype dtype = STREW_FLOAT16; dtype <= STREW_BFLOAT16; dtype++) {
    for (int bits = 0; isfinite(half_value(dtype, bits + 1)); bits++) {
      double value = half_value(dtype, bits);
      double midway = (value + half_value(dtype, bits + 1)) / 2;
      CHECK(half_bits(dtype, value) == bits && half_bits(dtype, -value) == bits + 0x8000);
      CHECK(half_bits(dtype, midway) == bits + bits % 2);
      CHECK(half_bits(dtype, nextafter(midway, 0)) == bits);
      CHECK(half_bits(dtype, nextafter(midway, INFINITY)) == bits + 1);
    }
  }
}

/* Flips one bit of the n-th buffer to come back, as a faulty library might. */
typedef struct vandal {
  int64_t buffers_left;
  choices random;
} vandal;

static void download_and_flip(void *user, void *bytes, void *copy, size_t size) {
  vandal *fault = user;
  on_host.download(NULL, bytes, copy, size);
  if (fault->buffers_left-- != 0) return;
  ((unsigned char *)bytes)[choose(&fault->random, (int64_t)size)] ^= 1;
}

TEST(the_checker_sees_one_wrong_bit_anywhere) {
  CHECK(freopen("/dev/null", "w", stdout) != NULL); /* it reports each difference */
  for (int seed = 0; seed < 500; seed++) {
    test_case test;
    seeded_case(&test, seed, 100);
    for (int i = 0; i < test.buffer_count; i++) test.buffers[i].stays_on_host = false;
    type_kind kind = facts_of(test.out.dtype).kind;
    bool may_hold_nans = (kind == KIND_FLOAT || kind == KIND_COMPLEX) && !reads(test.function);
    bool checks_every_bit = test.expected.status == STREW_OK && !may_hold_nans;
    for (int i = 0; checks_every_bit && i < test.buffer_count; i++) {
      vandal fault = {.buffers_left = i, .random = choices_from_seed((uint64_t)seed)};
      placement faulty = {.upload = on_host.upload, .download = download_and_flip, .user = &fault};
      CHECK(!case_check(&test, NULL, &faulty));
    }
    case_free(&test);
  }
}
