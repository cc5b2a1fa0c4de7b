#include "cuda/index.h"

namespace strew {
namespace {

constexpr uint64_t kNowhere = UINT64_MAX;

uint64_t sign_bit(strew_dtype dtype) {
  return strew_is_signed(dtype) ? uint64_t{1} << (8 * strew_dtype_bytes(dtype) - 1) : 0;
}

/* Every host of a CUDA device is little-endian. */
uint64_t fetch_on_host(const strew_view &operand) {
  uint64_t fetched = 0;
  std::memcpy(&fetched, operand.data, strew_dtype_bytes(operand.dtype));
  return fetched;
}

uint64_t value_on_host(const strew_view &operand) {
  return (fetch_on_host(operand) ^ sign_bit(operand.dtype)) - sign_bit(operand.dtype);
}

struct Search {
  Search(const Call &call, const strew_view &operand, const Index &values, uint64_t *found)
      : index(values), count(operand.count), threads(search_threads(call, count)), result(found) {
    for (int d = operand.rank - 1; d >= 0; d--) nest.wrap(operand.shape[d], {operand.strides[d]});
  }

  STREW_KERNEL uint64_t fetch(int64_t i) const { return index.fetch(nest.at(i).of[0]); }

  Nest<1> nest;
  Index index;
  int64_t count;
  int64_t threads;
  uint64_t *result;
};

struct FindFirstBad {
  Search search;

  STREW_KERNEL void operator()(int64_t thread) const {
    for (int64_t i = thread; i < search.count; i += search.threads) {
      if (search.index.resolve(search.fetch(i)) >= 0) continue;
      platform::atomic_min(search.result, static_cast<uint64_t>(i));
      return;
    }
  }
};

struct ReplacePositionByValue {
  Search search;

  STREW_KERNEL void operator()(int64_t /*thread*/) const {
    *search.result = search.index.extend(search.fetch(static_cast<int64_t>(*search.result)));
  }
};

struct FindEnd {
  Search search;

  STREW_KERNEL void operator()(int64_t thread) const {
    uint64_t end = 0;
    for (int64_t i = thread; i < search.count; i += search.threads) {
      const uint64_t value = search.fetch(i);
      if (search.index.is_negative(value) || value < end) continue;
      end = value < INT64_MAX ? value + 1 : INT64_MAX;
    }
    if (end > *search.result) platform::atomic_max(search.result, end);
  }
};

} // namespace

Index::Index(const strew_view &operand)
    : data_(operand.on_host ? nullptr : operand.data),
      constant_(operand.on_host ? fetch_on_host(operand) : 0),
      sign_(sign_bit(operand.dtype)),
      bytes_(static_cast<int>(strew_dtype_bytes(operand.dtype))) {
  auto address_bits = reinterpret_cast<uintptr_t>(data_);
  for (int d = 0; d < operand.rank; d++) address_bits |= operand.strides[d];
  aligned_ = address_bits % bytes_ == 0;
}

Index::Index(const strew_term &term, uint64_t *bad) : Index(*term.operand) {
  extent_ = term.extent;
  bounds_ = term.bounds;
  allow_negative_ = term.allow_negative;
  bad_ = can_fail(term) ? bad : nullptr;
}

Index::Index(const int64_t *positions)
    : data_(reinterpret_cast<const char *>(positions)),
      sign_(sign_bit(STREW_INT64)),
      extent_(INT64_MAX) {}

int64_t resolve_on_host(const strew_term &term) {
  return strew_resolve_index(value_on_host(*term.operand), strew_is_signed(term.dtype), term.extent,
                             term.bounds, term.allow_negative);
}

strew_bad_index find_bad_index(Call &call, const strew_term &term) {
  const strew_view &operand = *term.operand;
  if (operand.on_host) return {resolve_on_host(term) < 0 ? 0 : -1, value_on_host(operand)};

  call.expect_to_wait("to check the indices");
  const Search search(call, operand, Index(term, nullptr), call.allocate_word(0xFF));
  call.launch(search.threads, FindFirstBad{search});
  const uint64_t position = call.read(search.result);
  if (position == kNowhere) return {-1, 0};
  call.launch(1, ReplacePositionByValue{search});
  return {static_cast<int64_t>(position), call.read(search.result)};
}

int64_t index_end(Call &call, const strew_view &index) {
  call.expect_to_wait("to find the largest index; give a size");
  const Search search(call, index, Index(index), call.allocate_word(0));
  call.launch(search.threads, FindEnd{search});
  return static_cast<int64_t>(call.read(search.result));
}

} // namespace strew
