/* The core's tables of types and reductions, against the reference's own. */
#include <ctype.h>
#include <math.h>

#include "core/arithmetic.h"
#include "cpu/isa.h"
#include "helpers.h"

static const unsigned core_kinds[] = {
    [KIND_BOOL] = STREW_KIND_BOOL,         [KIND_SIGNED] = STREW_KIND_SIGNED,
    [KIND_UNSIGNED] = STREW_KIND_UNSIGNED, [KIND_FLOAT] = STREW_KIND_FLOAT,
    [KIND_COMPLEX] = STREW_KIND_COMPLEX,   [KIND_OPAQUE] = STREW_KIND_OPAQUE,
    [KIND_INVALID] = STREW_KIND_PLAN};

TEST(the_table_of_types_is_whole_and_in_order) {
  for (strew_dtype dtype = 0; dtype < 256; dtype++) {
    note("for type %d, the row in src/core/dtype.h differs from that in tests/c/support/array.c",
         (int)dtype);
    const strew_type *type = strew_type_of(dtype);
    type_facts facts = facts_of(dtype);
    CHECK((type != NULL) == (facts.kind != KIND_INVALID || dtype == STREW_PLAN));
    if (type == NULL) continue;
    CHECK(type->dtype == dtype && type->kind == core_kinds[facts.kind]);
    if (dtype == STREW_PLAN) continue;
    CHECK(strcmp(type->name, facts.name) == 0);
    CHECK(type->bytes == facts.bytes && type->bytes <= STREW_MAX_ELEMENT_BYTES);
    CHECK((type->accumulator == STREW_IN_BITS) == (facts.kind == KIND_OPAQUE));
    CHECK((type->wide_accumulator == STREW_IN_BITS) == (facts.kind == KIND_OPAQUE));
  }
}

/* This looks past the first gap, so that a reduction beyond one is found too. */
static int library_reduction_count(void) {
  int count = 0;
  for (int r = 0; r < 256; r++) {
    if (strew_reduction_of((strew_reduce)r) == NULL) continue;
    note("reduction %d follows a gap in strew_reduce", r);
    CHECK(r == count++);
  }
  return count;
}

TEST(each_name_of_a_reduction_is_unique_and_parses_back) {
  const char *seen[256 * STREW_MAX_REDUCTION_NAMES];
  int seen_count = 0;
  for (int r = 0, count = library_reduction_count(); r < count; r++) {
    const char *const *names = strew_reduction_of((strew_reduce)r)->names;
    note("reduction %d has no name", r);
    CHECK(names[0] != NULL);
    for (int i = 0; i < STREW_MAX_REDUCTION_NAMES; i++) {
      if (names[i] == NULL) continue;
      note("\"%s\" must be lower case, and name one reduction", names[i]);
      CHECK(islower((unsigned char)names[i][0]));
      for (const char *c = names[i]; *c != '\0'; c++) CHECK(!isupper((unsigned char)*c));
      for (int k = 0; k < seen_count; k++) CHECK(strcmp(seen[k], names[i]) != 0);
      seen[seen_count++] = names[i];
      strew_reduce parsed;
      CHECK(strew_parse_reduce(names[i], &parsed) == STREW_OK && (int)parsed == r);
    }
  }
}

TEST(the_reference_knows_every_reduction) {
  int count = library_reduction_count();
  for (int r = 0; r < count; r++) {
    const strew_reduction *reduction = strew_reduction_of((strew_reduce)r);
    reduction_rule rule = rule_of((strew_reduce)r);
    note("add a row for \"%s\" to `rules` in tests/c/support/reference_reductions.c",
         reduction->names[0]);
    CHECK(rule.name != NULL && strcmp(rule.name, reduction->names[0]) == 0);
    CHECK((!rule.combine && !rule.counts && !rule.keeps_first) == strew_is_assignment(reduction));
    CHECK(rule.is_statistic == reduction->is_statistic && rule.centre == reduction->centre);
    note(
        "for \"%s\", `kinds` in src/core/reduction.h and `refused_kinds` in "
        "tests/c/support/reference_reductions.c differ",
        rule.name);
    for (type_kind kind = KIND_BOOL; kind <= KIND_INVALID; kind++) {
      CHECK(rule_takes(&rule, kind) == ((reduction->kinds & core_kinds[kind]) != 0));
    }
  }
  note("%s", "the reference has a reduction that src/core/reduction.h lacks");
  CHECK(reduction_count() == count);
}

TEST(a_reduction_refuses_the_kinds_that_it_does_not_take) {
  for (int r = 0, count = library_reduction_count(); r < count; r++) {
    reduction_rule rule = rule_of((strew_reduce)r);
    for (strew_dtype dtype = STREW_BOOL; dtype < STREW_PLAN; dtype++) {
      char cell[MAX_ELEMENT_BYTES] = {0}, value[MAX_ELEMENT_BYTES] = {0};
      strew_tensor data = TENSOR(dtype, cell, 1);
      note("\"%s\" on %s", rule.name, facts_of(dtype).name);
      strew_status status = strew_scatter(NULL, &data, &data, &INDEX(0), &TENSOR(dtype, value, 1),
                                          0, (strew_reduce)r, NULL);
      strew_status expected = rule_takes(&rule, facts_of(dtype).kind) ? STREW_OK : STREW_ERROR_TYPE;
      CHECK(status == (rule.is_statistic ? STREW_ERROR_VALUE : expected));
      data.dtype = rule.counts ? STREW_INT64 : dtype;
      CHECK(strew_segment_reduce(NULL, &data, &TENSOR(dtype, value, 1), &INDEX(0), 1, 0,
                                 (strew_reduce)r, NULL) == expected);
    }
  }
}

TEST(the_generator_draws_every_reduction_on_every_type) {
  for (int r = 0, count = library_reduction_count(); r < count; r++) {
    const strew_reduction *reduction = strew_reduction_of((strew_reduce)r);
    uint64_t missing = 0;
    for (strew_dtype dtype = STREW_BOOL; strew_type_of(dtype) != NULL; dtype++) {
      missing |= (uint64_t)strew_has_kind(dtype, reduction->kinds) << dtype;
    }
    for (int64_t seed = 0; missing != 0 && seed < 20000; seed++) {
      test_case test;
      choices draws = choices_from_seed((uint64_t)seed);
      case_generate(&test, &draws,
                    &(case_limits){.elements = 8, .statistics = reduction->is_statistic});
      if ((int)test.reduce == r && !reads(test.function) && test.expected.status == STREW_OK) {
        missing &= ~(UINT64_C(1) << member_type(&test));
      }
      case_free(&test);
    }
    if (missing == 0) continue;
    note("no valid case has \"%s\" on %s", reduction->names[0],
         strew_dtype_name((strew_dtype)__builtin_ctzll(missing)));
    CHECK(missing == 0);
  }
}

enum { PATTERNS = 4 * 12 };

/* Among these are the extremes of every integer type, and the zeros, subnormals, infinities and
 * NaNs of both float types. */
static void store_pattern(unsigned char *to, int bytes, int pattern) {
  static const int tops[PATTERNS / 4] = {0x0000, 0x8000, 0x7fff, 0xffff, 0x7f80, 0xff80,
                                         0x7ff0, 0xfff0, 0x3f80, 0x3ff0, 0x4049, 0xc049};
  memset(to, pattern & 1 ? 0xff : 0, (size_t)bytes);
  if (bytes > 1) to[bytes - 2] = (unsigned char)tops[pattern / 4];
  to[bytes - 1] = (unsigned char)(tops[pattern / 4] >> 8);
  if (pattern & 2) to[0] ^= 1;
}

typedef struct accumulator {
  const char *name;
  int bytes;
  strew_dtype part; /* This is the float type of its parts, or bool, or 0 for an integer. */
  /* Combines the identity and `x`, in both orders. Returns false if there is no identity. */
  bool (*combine_identity)(strew_combine combine, const void *x, void *results);
} accumulator;

#define ACCUMULATORS(X)                                   \
  X(BOOL, truth, uint8_t, STREW_BOOL)                     \
  X(VOTES, votes, int64_t, 0)                             \
  X(INT8, int8, int8_t, 0)                                \
  X(INT16, int16, int16_t, 0)                             \
  X(INT32, int32, int32_t, 0)                             \
  X(INT64, int64, int64_t, 0)                             \
  X(INT128, int128, strew_int128, 0)                      \
  X(UINT8, uint8, uint8_t, 0)                             \
  X(UINT16, uint16, uint16_t, 0)                          \
  X(UINT32, uint32, uint32_t, 0)                          \
  X(UINT64, uint64, uint64_t, 0)                          \
  X(FLOAT32, float32, float, STREW_FLOAT32)               \
  X(FLOAT64, float64, double, STREW_FLOAT64)              \
  X(COMPLEX64, complex64, strew_complex64, STREW_FLOAT32) \
  X(COMPLEX128, complex128, strew_complex128, STREW_FLOAT64)

#define DEFINE_COMBINE_IDENTITY(tag, name, type, part)                                       \
  static bool combine_identity_##name(strew_combine combine, const void *x, void *results) { \
    type identity = {0}, member;                                                             \
    if (!strew_identity_##name(combine, &identity)) return false;                            \
    memcpy(&member, x, sizeof member);                                                       \
    const type both[] = {strew_combine_##name(combine, identity, member),                    \
                         strew_combine_##name(combine, member, identity)};                   \
    memcpy(results, both, sizeof both);                                                      \
    return true;                                                                             \
  }
ACCUMULATORS(DEFINE_COMBINE_IDENTITY)

/* An accumulator that the list lacks does not compile here. */
static accumulator describe(strew_accumulator which) {
  switch (which) {
#define DESCRIBE(tag, name, type, part) \
  case STREW_IN_##tag:                  \
    return (accumulator){#tag, sizeof(type), part, combine_identity_##name};
    ACCUMULATORS(DESCRIBE)
    case STREW_IN_BITS:
      break;
  }
  return (accumulator){0};
}

/* Returns whether there was an identity to check. */
static bool check_identity(accumulator in, strew_combine combine) {
  bool is_float = facts_of(in.part).kind == KIND_FLOAT;
  int part_bytes = is_float ? facts_of(in.part).bytes : in.bytes;
  for (int pair = 0; pair < PATTERNS * PATTERNS; pair++) {
    unsigned char x[2 * MAX_ELEMENT_BYTES], results[2 * MAX_ELEMENT_BYTES];
    store_pattern(x, part_bytes, pair % PATTERNS);
    store_pattern(x + part_bytes, part_bytes, pair / PATTERNS);
    if (in.part == STREW_BOOL) x[0] &= 1;
    if (!in.combine_identity(combine, x, results)) return false;
    for (int at = 0; at < 2 * in.bytes; at += part_bytes) {
      const unsigned char *got = results + at, *expected = x + at % in.bytes;
      bool was_nan = is_float && isnan(load_real(in.part, expected));
      CHECK(was_nan ? isnan(load_real(in.part, got))
                    : same_bits(got, expected, (size_t)part_bytes));
    }
  }
  return true;
}

TEST(an_identity_changes_no_bit) {
#define LIST_COMBINE(name) {#name, STREW_COMBINE_##name},
  static const struct {
    const char *name;
    strew_combine combine;
  } combines[] = {STREW_COMBINES(LIST_COMBINE)};
#define LIST_ACCUMULATOR(tag, name, type, part) STREW_IN_##tag,
  static const strew_accumulator accumulators[] = {ACCUMULATORS(LIST_ACCUMULATOR)};
  for (int a = 0; a < COUNT_OF(accumulators); a++) {
    accumulator in = describe(accumulators[a]);
    int identities = 0;
    for (int c = 0; c < COUNT_OF(combines); c++) {
      note("the identity of %s for STREW_IN_%s, in src/core/steps.inc", combines[c].name, in.name);
      identities += check_identity(in, combines[c].combine);
    }
    CHECK(identities > 0);
  }
}

/* A call would take many seconds to count this far. */
TEST(a_mean_divides_by_counts_past_31_bits) {
  const strew_steps *steps = strew_kernels_for(0)->steps(STREW_IN_FLOAT64);
  const uint32_t counts[] = {INT32_MAX - 1, INT32_MAX, UINT32_MAX - 1};
  for (int i = 0; i < COUNT_OF(counts); i++) {
    double totals[] = {6, 3 * (counts[i] + 1.0), 5};
    steps->finish(STREW_FINISH_MEAN, (char *)totals, 3, 1, (uint32_t[]){2, counts[i], 0}, true);
    CHECK(totals[0] == 2 && totals[1] == 3 && totals[2] == 5);
  }
}
