/* Takes one element of the target through the steps of a reduction. */
#include "support/reference.h"

static any_number load_number(strew_dtype dtype, const unsigned char *element) {
  type_facts type = facts_of(dtype);
  if (is_exact(type)) return (any_number){.integer = load_integer(dtype, element)};
  double im = type.kind == KIND_COMPLEX ? load_real(type.part, element + type.bytes / 2) : 0;
  return (any_number){.re = load_real(type.part, element), .im = im};
}

void tally_add(tally *so_far, strew_dtype dtype, const reduction_rule *rule,
               const unsigned char *value, int64_t position) {
  type_facts type = facts_of(dtype);
  any_number member = load_number(dtype, value);
  if (rule->lift) member = rule->lift(type, member);
  any_number total = so_far->count == 0 ? member : rule->combine(type, so_far->total, member);
  /* The integer spans the union, so this compares the bits of floats too. */
  if (so_far->count == 0 || total.integer != so_far->total.integer) so_far->winner = position;
  so_far->total = total;
  so_far->count++;
}

void tally_store(const tally *whole, strew_dtype dtype, const reduction_rule *rule,
                 unsigned char *out) {
  type_facts type = facts_of(dtype);
  any_number result = rule->finish ? rule->finish(type, whole->total, whole->count) : whole->total;
  if (is_exact(type)) {
    store_integer(dtype, out, type.kind == KIND_BOOL ? result.integer != 0 : result.integer);
    return;
  }
  store_real(type.part, out, result.re);
  if (type.kind == KIND_COMPLEX) store_real(type.part, out + type.bytes / 2, result.im);
}
