#include "cuda/index/mask.h"

#include "cuda/exec/nest.h"
#include "cuda/exec/thread_map.h"

namespace strew {
namespace {

constexpr int64_t kChunk = 16;

/* A mask cut into one chunk for each thread, with the number of true elements before each chunk. */
struct Chunks {
  enum { kByte, kKey };

  Nest<2> nest;
  const char *mask;
  int64_t elements;
  int64_t count;
  Words trues_before; /* There are count + 1 of them. */

  STREW_KERNEL int64_t end(int64_t chunk) const { return at_most((chunk + 1) * kChunk, elements); }
};

struct CountTrues {
  Chunks chunks;

  STREW_KERNEL void operator()(int64_t chunk) const {
    int64_t trues = 0;
    for (int64_t i = chunk * kChunk; i < chunks.end(chunk); i++) {
      trues += chunks.mask[chunks.nest.at(i).of[Chunks::kByte]] != 0;
    }
    chunks.trues_before.set(chunk, trues);
  }
};

struct ListTrues {
  Chunks chunks;
  int64_t origin;
  int64_t *keys;

  STREW_KERNEL void operator()(int64_t chunk) const {
    int64_t listed = chunks.trues_before[chunk];
    for (int64_t i = chunk * kChunk; i < chunks.end(chunk); i++) {
      const Nest<2>::Offsets at = chunks.nest.at(i);
      if (chunks.mask[at.of[Chunks::kByte]]) keys[listed++] = origin + at.of[Chunks::kKey];
    }
  }
};

/* `steps` is NULL if no keys are wanted. */
Chunks count_chunks(Device &device, const strew_view &mask, const int64_t *steps) {
  assert(!mask.on_host && mask.count > 0);
  Chunks chunks = {};
  for (int d = mask.rank - 1; d >= 0; d--) {
    chunks.nest.wrap(mask.shape[d], {mask.strides[d], steps ? steps[d] : 0});
  }
  chunks.mask = mask.data;
  chunks.elements = mask.count;
  chunks.count = strew_divide_up(mask.count, kChunk);
  chunks.trues_before = device.allocate_words(chunks.count + 1, mask.count);
  device.launch(chunks.count + 1, CountTrues{chunks});
  device.scan(chunks.trues_before, chunks.count + 1);
  return chunks;
}

} // namespace

int64_t count_mask(Device &device, const strew_view &mask) {
  device.expect_to_wait("to count a mask");
  const Chunks chunks = count_chunks(device, mask, nullptr);
  return device.read(chunks.trues_before, chunks.count);
}

int64_t *list_mask(Device &device, const strew_term &term) {
  const Chunks chunks = count_chunks(device, *term.operand, term.mask.steps);
  auto *keys = device.allocate<int64_t>(term.mask.count);
  device.launch(chunks.count, ListTrues{chunks, term.mask.origin, keys});
  return keys;
}

} // namespace strew
