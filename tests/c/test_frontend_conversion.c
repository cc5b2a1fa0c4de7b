/* strew_convert, against rounding that is done in long double. */
#include <float.h>
#include <math.h>

#include "helpers.h"

typedef struct format {
  strew_dtype dtype;
  int bytes;
  int digits; /* A float has this many significant bits, and an integer has 0. */
  bool is_signed;
} format;

static const format formats[] = {
    {STREW_BOOL, 1, 0, false},    {STREW_INT8, 1, 0, true},     {STREW_INT16, 2, 0, true},
    {STREW_INT32, 4, 0, true},    {STREW_INT64, 8, 0, true},    {STREW_UINT8, 1, 0, false},
    {STREW_UINT16, 2, 0, false},  {STREW_UINT32, 4, 0, false},  {STREW_UINT64, 8, 0, false},
    {STREW_FLOAT16, 2, 11, true}, {STREW_BFLOAT16, 2, 8, true}, {STREW_FLOAT32, 4, 24, true},
    {STREW_FLOAT64, 8, 53, true}};

static const strew_byte_order native = {{0}};

static int bias_of(const format *f) { return (1 << (8 * f->bytes - f->digits - 1)) - 1; }

/* This takes the machine to be little-endian. */
static long double decode(const format *f, const unsigned char *elements, int64_t i) {
  uint64_t bits = 0;
  memcpy(&bits, elements + i * f->bytes, (size_t)f->bytes);
  bool negative = f->is_signed && bits >> (8 * f->bytes - 1);
  if (f->dtype == STREW_BOOL) return bits != 0;
  if (!f->digits) return (long double)bits - (negative ? ldexpl(1, 8 * f->bytes) : 0);
  int bias = bias_of(f), exponent = (int)(bits >> (f->digits - 1)) & (2 * bias + 1);
  uint64_t one = UINT64_C(1) << (f->digits - 1), fraction = bits & (one - 1);
  long double magnitude = exponent ? ldexpl(one + fraction, exponent - bias - f->digits + 1)
                                   : ldexpl(fraction, 2 - bias - f->digits);
  if (exponent == 2 * bias + 1) magnitude = fraction ? NAN : INFINITY;
  return negative ? -magnitude : magnitude;
}

static long double nearest(const format *f, long double value) {
  if (!f->digits || !isfinite(value) || value == 0) return value;
  int bias = bias_of(f), exponent = ilogbl(value);
  int last_place = (exponent < 1 - bias ? 1 - bias : exponent) - f->digits + 1;
  long double rounded = ldexpl(rintl(ldexpl(value, -last_place)), last_place);
  return fabsl(rounded) < ldexpl(1, bias + 1) ? rounded : copysignl(INFINITY, value);
}

static bool fits(const format *f, long double value) {
  long double end = f->dtype == STREW_BOOL ? 2 : ldexpl(1, 8 * f->bytes - f->is_signed);
  return f->digits || (value < end && value >= (f->is_signed ? -end : 0));
}

static bool same_number(long double a, long double b) {
  return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

enum { MOST_SAMPLES = 64 * 65 * 3 };

/* Numbers with two set bits, their neighbours and their negatives include the limits of every
 * integer type, and the ties of every float type. */
static int64_t write_samples(const format *f, unsigned char *elements) {
  int64_t count = 0;
  for (int high = 0; high < 8 * f->bytes; high++) {
    for (int low = 0; low <= high; low++) {
      for (int variant = 0; variant < 6; variant++) {
        uint64_t bits = (UINT64_C(1) << high | UINT64_C(1) << low) + (uint64_t)(variant / 2) - 1;
        /* The exponent of 1 keeps a double in the range of the narrower types. */
        if (f->dtype == STREW_FLOAT64 && high < 57) bits ^= UINT64_C(0x3FF) << 52;
        if (variant % 2) bits = 0 - bits;
        memcpy(elements + count++ * f->bytes, &bits, (size_t)f->bytes);
      }
    }
  }
  return count;
}

static void check_pair(const format *from, const format *to) {
  static unsigned char given[MOST_SAMPLES * 8], got[MOST_SAMPLES * 8];
  int64_t count = write_samples(from, given), kept = 0;
  /* Alone, a small integer takes another path than it does among large ones. */
  for (int64_t i = 0; i < count; i++) {
    long double value = decode(from, given, i);
    const unsigned char *element = given + i * from->bytes;
    strew_status status =
        strew_convert("x", &SCALAR(from->dtype, element), &native, to->dtype, got);
    CHECK(status == (fits(to, value) ? STREW_OK : STREW_ERROR_VALUE));
    if (status != STREW_OK) continue;
    CHECK(same_number(decode(to, got, 0), nearest(to, value)));
    memmove(given + kept++ * from->bytes, element, (size_t)from->bytes);
  }
  CHECK(!strew_convert("x", &TENSOR(from->dtype, given, kept), &native, to->dtype, got));
  for (int64_t i = 0; i < kept; i++) {
    CHECK(same_number(decode(to, got, i), nearest(to, decode(from, given, i))));
  }
}

TEST(conversion_between_real_types_rounds_once_or_refuses) {
  if (LDBL_MANT_DIG < 64) skip_test("a long double does not hold every integer exactly");
  for (int f = 0; f < COUNT_OF(formats); f++) {
    for (int t = 0; t < COUNT_OF(formats); t++) {
      const format *from = &formats[f], *to = &formats[t];
      note("from type %d to type %d", (int)from->dtype, (int)to->dtype);
      bool allowed = to->digits || !from->digits;
      CHECK(strew_converts(from->dtype, to->dtype) == allowed);
      if (allowed) check_pair(from, to);
    }
  }
}

TEST(conversion_to_complex_types) {
  float narrow[4];
  double wide[4];
  CHECK(!strew_convert("x", &INDEX(3, -16777217), &native, STREW_COMPLEX64, narrow));
  CHECK(HOLDS(float, narrow, 3, 0, -16777216, 0));
  CHECK(!strew_convert("x", &FLOATS(0.5F, -2), &native, STREW_COMPLEX128, wide));
  CHECK(HOLDS(double, wide, 0.5, 0, -2, 0));
  const double pairs[] = {0.1, -1e300, 1, 2};
  CHECK(!strew_convert("x", &TENSOR(STREW_COMPLEX128, pairs, 2), &native, STREW_COMPLEX64, narrow));
  CHECK(HOLDS(float, narrow, 0.1F, -INFINITY, 1, 2));
  CHECK(!strew_converts(STREW_COMPLEX64, STREW_FLOAT64));
  CHECK(!strew_converts(STREW_BITS64, STREW_COMPLEX64) && !strew_converts(STREW_INT8, STREW_BITS8));
}

TEST(conversion_on_threads_names_the_first_misfit) {
  enum { COUNT = 300000 };
  static int32_t given[COUNT];
  static int8_t got[COUNT];
  CHECK(!strew_set_num_threads(NULL, 2));
  for (int i = 0; i < COUNT; i++) given[i] = i % 251 - 125;
  CHECK(!strew_convert("x", &VECTOR(STREW_INT32, given), &native, STREW_INT8, got));
  for (int i = 0; i < COUNT; i++) CHECK(got[i] == given[i]);
  given[70000] = -129;
  given[COUNT - 1] = 128;
  CHECK(refused(strew_convert("x", &VECTOR(STREW_INT32, given), &native, STREW_INT8, got),
                STREW_ERROR_VALUE, "x holds -129, which does not fit int8"));
}

TEST(conversion_reads_strided_and_swapped_elements) {
  const unsigned char big_endian[] = {1, 2, 0, 0, 255, 254, 0, 0, 0, 7};
  strew_tensor given = TENSOR(STREW_INT16, big_endian + 8, 3);
  given.strides = LIST(-4);
  int16_t same[3];
  float floats[3];
  CHECK(!strew_convert("x", &given, &(strew_byte_order){{2}}, STREW_INT16, same));
  CHECK(HOLDS(int16_t, same, 7, -2, 258));
  CHECK(!strew_convert("x", &given, &(strew_byte_order){{2}}, STREW_FLOAT32, floats));
  CHECK(HOLDS(float, floats, 7, -2, 258));
}

TEST(conversion_reverses_each_field_of_a_record) {
  static const struct {
    strew_byte_order order;
    unsigned char sources[8];
  } records[] = {{{{8}}, {7, 6, 5, 4, 3, 2, 1, 0}},
                 {{{4, 0, 0, 0, 4}}, {3, 2, 1, 0, 7, 6, 5, 4}},
                 {{{2, 0, 2, 0, 2, 0, 2}}, {1, 0, 3, 2, 5, 4, 7, 6}},
                 {{{2, 0, 0, 0, 4}}, {1, 0, 2, 3, 7, 6, 5, 4}},
                 {{{0, 4}}, {0, 4, 3, 2, 1, 5, 6, 7}}};
  unsigned char given[40], got[40];
  for (int i = 0; i < 40; i++) given[i] = (unsigned char)i;
  for (int r = 0; r < COUNT_OF(records); r++) {
    CHECK(
        !strew_convert("x", &TENSOR(STREW_BITS64, given, 5), &records[r].order, STREW_BITS64, got));
    for (int i = 0; i < 40; i++) CHECK(got[i] == i / 8 * 8 + records[r].sources[i % 8]);
  }
}
