/* Prints a hash of seeded float scatters, one line each, for comparing machines. */
#include <inttypes.h>
#include <stdio.h>
#include <strew.h>
#include <string.h>

enum { ROWS = 600, UPDATES = 4000, MAX_WIDTH = 37, MAX_BYTES = 16 };

typedef struct float_type {
  strew_dtype dtype;
  int part_bytes, parts, fraction_bits;
} float_type;

static const float_type types[] = {
    {STREW_FLOAT16, 2, 1, 10}, {STREW_BFLOAT16, 2, 1, 7},   {STREW_FLOAT32, 4, 1, 23},
    {STREW_FLOAT64, 8, 1, 52}, {STREW_COMPLEX64, 4, 2, 23}, {STREW_COMPLEX128, 8, 2, 52},
};

static uint64_t next_random(void) {
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

/* Magnitudes from 0.5 to 2 and a few subnormals, so no result is a NaN, whose bits may differ. */
static void fill(unsigned char *to, int64_t count, float_type type) {
  const int sign_bit = 8 * type.part_bytes - 1;
  const uint64_t one = (UINT64_C(1) << (sign_bit - 1 - type.fraction_bits)) - 1;
  for (int64_t i = 0; i < count * type.parts; i++) {
    const uint64_t choice = next_random();
    const uint64_t exponent = choice % 16 == 0 ? 0 : one - (choice >> 8 & 1);
    const uint64_t bits = (choice >> 9 & 1) << sign_bit | exponent << type.fraction_bits |
                          next_random() >> (64 - type.fraction_bits);
    memcpy(to + i * type.part_bytes, &bits, (size_t)type.part_bytes);
  }
}

static int print_digest(float_type type, strew_reduce reduce, int64_t width) {
  static unsigned char data[ROWS * MAX_WIDTH * MAX_BYTES], src[UPDATES * MAX_WIDTH * MAX_BYTES];
  static int64_t index[UPDATES];
  fill(data, ROWS * width, type);
  fill(src, UPDATES * width, type);
  for (int i = 0; i < UPDATES; i++) index[i] = (int64_t)(next_random() % ROWS);

  const int64_t data_shape[] = {ROWS, width}, src_shape[] = {UPDATES, width};
  const strew_tensor target = {.data = data, .dtype = type.dtype, .rank = 2, .shape = data_shape};
  const strew_tensor at = {.data = index, .dtype = STREW_INT64, .rank = 1, .shape = src_shape};
  const strew_tensor updates = {.data = src, .dtype = type.dtype, .rank = 2, .shape = src_shape};
  if (strew_scatter_slices(NULL, &target, &target, &at, &updates, 0, reduce, NULL) != STREW_OK) {
    fprintf(stderr, "%s\n", strew_error_message());
    return 1;
  }
  uint64_t hash = 0;
  for (int64_t i = 0; i < ROWS * width * type.parts * type.part_bytes; i++) {
    hash = hash * 1000003 + data[i];
  }
  printf("type %d, reduction %d, width %d: %016" PRIx64 "\n", type.dtype, reduce, (int)width, hash);
  return 0;
}

int main(void) {
  for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
    for (strew_reduce reduce = STREW_ASSIGN; reduce <= STREW_MEAN; reduce++) {
      if (print_digest(types[t], reduce, 1) || print_digest(types[t], reduce, MAX_WIDTH)) return 1;
    }
  }
  return 0;
}
