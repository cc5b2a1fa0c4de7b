#include "cuda/index/search.h"

#include "cuda/exec/nest.h"
#include "cuda/index/reader.h"

namespace strew {
namespace {

struct Search {
  Search(const Device &device, const strew_view &operand, const Index &values, uint64_t *found)
      : index(values), count(operand.count), threads(search_threads(device, count)), result(found) {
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

struct ResolveEach {
  Search search;

  STREW_KERNEL void operator()(int64_t thread) const {
    for (int64_t i = thread; i < search.count; i += search.threads) {
      search.index.resolve(search.fetch(i));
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

strew_bad_index find_bad_index(Device &device, const strew_term &term) {
  const strew_view &operand = *term.operand;
  device.expect_to_wait("to check the indices");
  const Search search(device, operand, Index(term, nullptr), device.allocate_word(0xFF));
  device.launch(search.threads, FindFirstBad{search});
  const uint64_t position = device.read(search.result);
  if (position == kNowhere) return {-1, 0};
  device.launch(1, ReplacePositionByValue{search});
  return {static_cast<int64_t>(position), device.read(search.result)};
}

void mark_bad_index(const Device &device, const strew_term &term, uint64_t *bad) {
  const Search search(device, *term.operand, Index(term, bad), nullptr);
  device.launch(search.threads, ResolveEach{search});
}

int64_t index_end(Device &device, const strew_view &index) {
  device.expect_to_wait("to find the largest index; give a size");
  const Search search(device, index, Index(index), device.allocate_word(0));
  device.launch(search.threads, FindEnd{search});
  return static_cast<int64_t>(device.read(search.result));
}

} // namespace strew
