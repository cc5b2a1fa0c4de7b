/* Takes one element of the target through the steps of a reduction. */
#include <math.h>
#include <string.h>

#include "support/reference.h"

static any_number load_number(strew_dtype dtype, const unsigned char *element) {
  type_facts type = facts_of(dtype);
  if (is_exact(type)) return (any_number){.integer = load_integer(dtype, element)};
  double im = type.kind == KIND_COMPLEX ? load_real(type.part, element + type.bytes / 2) : 0;
  return (any_number){.re = load_real(type.part, element), .im = im};
}

bool is_nan_element(strew_dtype dtype, const unsigned char *element) {
  type_kind kind = facts_of(dtype).kind;
  if (kind != KIND_FLOAT && kind != KIND_COMPLEX) return false;
  any_number x = load_number(dtype, element);
  return isnan(x.re) || isnan(x.im);
}

/* Rounding to odd leaves a later rounding to fewer digits as if it were the only one. */
static double round_to_odd(wide_int value) {
  wide_int size = value < 0 ? -value : value, unit = 1;
  while (size / unit >> 53 != 0) unit *= 2;
  size = (size / unit | (size % unit != 0)) * unit;
  return (double)(value < 0 ? -size : size);
}

bool convert_element(strew_dtype to_type, unsigned char *to, strew_dtype from_type,
                     const unsigned char *from) {
  type_facts type = facts_of(to_type);
  if (to_type == from_type) {
    memcpy(to, from, (size_t)type.bytes);
    return true;
  }
  any_number x = load_number(from_type, from);
  if (is_exact(type)) {
    store_integer(to_type, to, x.integer);
    return load_integer(to_type, to) == x.integer;
  }
  if (is_exact(facts_of(from_type))) {
    x = (any_number){.re =
                         type.part == STREW_FLOAT64 ? (double)x.integer : round_to_odd(x.integer)};
  }
  store_real(type.part, to, x.re);
  if (type.kind == KIND_COMPLEX) store_real(type.part, to + type.bytes / 2, x.im);
  return true;
}

void tally_add(tally *so_far, strew_dtype dtype, const reduction_rule *rule,
               const unsigned char *value, int64_t position) {
  type_facts type = facts_of(dtype);
  any_number member = load_number(dtype, value);
  if (rule->centre != STREW_ASSIGN) member.re = subtract_real(type, member.re, so_far->centre);
  if (rule->lift) member = rule->lift(type, member);
  any_number total = so_far->count == 0 ? member : rule->combine(type, so_far->total, member);
  /* The integer spans the union, so this compares the bits of floats too. */
  if (so_far->count == 0 || total.integer != so_far->total.integer) so_far->winner = position;
  so_far->total = total;
  so_far->count++;
}

static any_number finished(const tally *whole, type_facts type, const reduction_rule *rule,
                           int64_t ddof) {
  return rule->finish ? rule->finish(type, whole->total, whole->count - ddof) : whole->total;
}

void tally_centre(tally *whole, strew_dtype dtype, const reduction_rule *first_pass) {
  if (whole->count > 0)
    *whole = (tally){.centre = finished(whole, facts_of(dtype), first_pass, 0).re};
}

void tally_store(const tally *whole, strew_dtype dtype, const reduction_rule *rule, int64_t ddof,
                 unsigned char *out) {
  type_facts type = facts_of(dtype);
  any_number result = finished(whole, type, rule, ddof);
  if (rule->adds_centre) {
    result.re =
        isfinite(whole->centre) ? subtract_real(type, whole->centre, -result.re) : whole->centre;
  }
  if (is_exact(type)) {
    store_integer(dtype, out, type.kind == KIND_BOOL ? result.integer != 0 : result.integer);
    return;
  }
  store_real(type.part, out, result.re);
  if (type.kind == KIND_COMPLEX) store_real(type.part, out + type.bytes / 2, result.im);
}
