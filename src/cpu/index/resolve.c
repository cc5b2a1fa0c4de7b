#include "cpu/index/resolve.h"

strew_index_status strew_resolve(const strew_executor *executor, const strew_term *term,
                                 const char *index, strew_offsets offsets, int64_t count,
                                 int64_t *buffer, const int64_t **keys) {
  const strew_key_kernels *kernels = executor->kernels->keys;
  bool is_key_list = strew_is_key_list(term, index, offsets);
  const int64_t *values = is_key_list ? (const int64_t *)index : buffer;
  *keys = values;
  if (is_key_list ? term->in_range || kernels->are_in_range(values, count, term->extent)
                  : kernels->load(buffer, term->dtype, index, offsets, count, term->extent)) {
    return STREW_ALL_IN_RANGE;
  }
  strew_key_rule rule = {term->extent, term->bounds, strew_is_signed(term->dtype),
                         term->allow_negative};
  *keys = buffer;
  return kernels->resolve(buffer, values, count, rule) ? STREW_SOME_DROPPED : STREW_ALL_RESOLVED;
}
