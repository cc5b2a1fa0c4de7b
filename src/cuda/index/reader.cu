#include "cuda/index/reader.h"

namespace strew {
namespace {

uint64_t sign_bit(strew_dtype dtype) {
  return strew_is_signed(dtype) ? uint64_t{1} << (8 * strew_dtype_bytes(dtype) - 1) : 0;
}

} // namespace

Index::Index(const strew_view &operand)
    : data_(operand.data),
      sign_(sign_bit(operand.dtype)),
      bytes_(static_cast<int>(strew_dtype_bytes(operand.dtype))) {
  assert(!operand.on_host);
  auto address_bits = reinterpret_cast<uintptr_t>(data_);
  for (int d = 0; d < operand.rank; d++) address_bits |= operand.strides[d];
  aligned_ = address_bits % bytes_ == 0;
}

Index::Index(const strew_term &term, uint64_t *bad) : Index(*term.operand) {
  extent_ = term.extent;
  bounds_ = term.bounds;
  allow_negative_ = term.allow_negative;
  bad_ = strew::can_fail(term) ? bad : nullptr;
}

Index::Index(Words positions)
    : data_(static_cast<const char *>(positions.data)),
      sign_(sign_bit(positions.wide ? STREW_INT64 : STREW_INT32)),
      extent_(INT64_MAX),
      bytes_(static_cast<int>(positions.word_bytes())) {}

} // namespace strew
