#include "cuda/check/verdict.h"

namespace strew {

Verdict::Verdict(const strew_env &env, const strew_term *terms, int count)
    : record_(record_of(env)),
      count_(terms->operand->count * count),
      components_(count),
      axis_(terms->axis),
      rank_(terms->operand->rank) {
  strew_view whole = *terms->operand;
  if (terms->component >= 0) {
    assert(terms->component == 0 && rank_ < STREW_MAX_RANK);
    whole.shape[rank_] = count;
    whole.strides[rank_] = count > 1 ? terms[1].operand->data - whole.data : 0;
    whole.rank = ++rank_;
  }
  strew_term term = *terms;
  term.operand = &whole;
  index_ = Index(term, nullptr);
  std::copy_n(whole.shape, rank_, shape_);
  std::copy_n(whole.strides, rank_, strides_);
  for (int t = 0; t < count; t++) extents_[t] = terms[t].extent;
}

} // namespace strew
