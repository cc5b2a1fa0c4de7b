/* Compares what a call did with the reference's verdict. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/invoke.h"

/* Finds `value` written as a whole number; returns the text after it, or NULL. */
static const char *find_number(const char *text, wide_int value) {
  char digits[24];
  snprintf(digits, sizeof digits, "%s%" PRIu64, value < 0 ? "-" : "",
           (uint64_t)(value < 0 ? -value : value));
  for (const char *at = strstr(text, digits); at != NULL; at = strstr(at + 1, digits)) {
    const char *end = at + strlen(digits);
    bool starts = at == text || (!isalnum((unsigned char)at[-1]) && at[-1] != '-');
    if (starts && !isdigit((unsigned char)*end)) return end;
  }
  return NULL;
}

static bool names_bad_index(const char *message, const bad_index *bad) {
  const char *rest = find_number(message, bad->value);
  for (int d = 0; rest != NULL && d < bad->position.rank; d++) {
    rest = find_number(rest, bad->position.dims[d]);
  }
  return rest != NULL && find_number(rest, bad->extent) != NULL;
}

static bool check_status(const test_case *test, const outcome *got) {
  const verdict *expected = &test->expected;
  bool refused = got->status != STREW_OK;
  bool right = got->status == expected->status;
  if (right && expected->bad_value && got->status == STREW_ERROR_INDEX) {
    right = names_bad_index(got->message, &expected->bad);
  }
  if (got->wrong_request) {
    printf("new_result was asked for the wrong tensor\n");
    return false;
  }
  if (right && refused == (got->message[0] != '\0')) return true;
  printf("status %d \"%s\", expected %d\n", (int)got->status, got->message, (int)expected->status);
  return false;
}

/* Equal bits, but for the freedom that arithmetic has. */
static bool same_result(const test_case *test, const unsigned char *a, const unsigned char *b) {
  type_facts type = facts_of(test->out.dtype);
  if (type.kind != KIND_FLOAT && type.kind != KIND_COMPLEX) return false;
  /* Even between exact complex products, the order decides the sign of a zero part. */
  bool zeros_agree = type.kind == KIND_COMPLEX && test->reduce == STREW_MUL &&
                     test->options.order == STREW_ORDER_ANY;
  int part_bytes = facts_of(type.part).bytes;
  for (int offset = 0; offset < type.bytes; offset += part_bytes) {
    double x = load_real(type.part, a + offset);
    double y = load_real(type.part, b + offset);
    bool equal = x == y && (zeros_agree || !signbit(x) == !signbit(y));
    if (!equal && !(isnan(x) && isnan(y))) return false;
  }
  return true;
}

static void print_element(const char *label, strew_dtype dtype, const unsigned char *element) {
  printf(" %s 0x", label);
  for (int i = facts_of(dtype).bytes - 1; i >= 0; i--) printf("%02x", element[i]);
  if (facts_of(dtype).kind == KIND_FLOAT) printf(" (%.9g)", load_real(dtype, element));
}

/* Overwrites each element that passes with the expected bits, so that bytes can be compared. */
static bool check_elements(const test_case *test, const array *out, unsigned char *got) {
  const buffer *home = &test->buffers[out->buffer];
  size_t bytes = (size_t)facts_of(out->dtype).bytes;
  int64_t at[STREW_MAX_RANK] = {0};
  for (int64_t i = 0, count = shape_count(&out->shape); i < count; i++, advance(at, &out->shape)) {
    ptrdiff_t offset = element_at(out, at) - home->bytes;
    const unsigned char *expected = home->expected + offset;
    if (memcmp(got + offset, expected, bytes) == 0) continue;
    bool computed = test->expected.computed[i];
    if (out == &test->out && computed && same_result(test, got + offset, expected)) {
      memcpy(got + offset, expected, bytes);
      continue;
    }
    printf("%s[", out == &test->out ? "out" : "positions");
    for (int d = 0; d < out->shape.rank; d++) printf("%s%" PRId64, d > 0 ? ", " : "", at[d]);
    printf("] (%s):", computed ? "reduced" : "copied");
    print_element("got", out->dtype, got + offset);
    print_element("expected", out->dtype, expected);
    print_element("was", out->dtype, home->bytes + offset);
    printf("\n");
    return false;
  }
  return true;
}

static bool is_cleared(const test_case *test, const array *result, const unsigned char *got) {
  const unsigned char *first = got + (result->data - test->buffers[result->buffer].bytes);
  for (int64_t i = shape_count(&result->shape) * facts_of(result->dtype).bytes; i-- > 0;) {
    if (first[i] == 0) continue;
    printf("a deferred error left byte %" PRId64 " of a new result set\n", i);
    return false;
  }
  return true;
}

static bool check_buffer(const test_case *test, int number, const outcome *call) {
  unsigned char *got = call->buffers[number];
  bool succeeded = call->status == STREW_OK;
  const buffer *home = &test->buffers[number];
  const array *out = test->out.buffer == number ? &test->out : &test->positions;
  bool holds_out = out->present && out->buffer == number;
  if (!succeeded && holds_out && test->destination == OUT_NEW) {
    return !call->was_deferred || is_cleared(test, out, got);
  }
  const unsigned char *expected = succeeded && holds_out ? home->expected : home->bytes;
  if (memcmp(got, expected, home->size) == 0) return true;
  if (succeeded && holds_out && !check_elements(test, out, got)) return false;
  if (memcmp(got, expected, home->size) == 0) return true;
  size_t first = 0;
  while (got[first] == expected[first]) first++;
  printf("a call that %s changed byte %zu of buffer %d\n", succeeded ? "succeeded" : "failed",
         first, number);
  return false;
}

bool case_check_tolerating(const test_case *test, strew_context *context, const placement *where,
                           strew_status tolerated, strew_status *status) {
  outcome got = invoke(test, context, where);
  bool excused = got.status == tolerated && tolerated != STREW_OK && got.message[0] != '\0';
  bool right = excused || check_status(test, &got);
  for (int i = 0; i < test->buffer_count; i++) {
    right = right && check_buffer(test, i, &got);
    free(got.buffers[i]);
  }
  *status = got.status;
  return right;
}

bool case_check(const test_case *test, strew_context *context, const placement *where) {
  strew_status status;
  return case_check_tolerating(test, context, where, STREW_OK, &status);
}
