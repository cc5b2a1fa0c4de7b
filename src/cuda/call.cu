#include "cuda/call.h"

#include <cstdarg>
#include <cstdio>

namespace strew {

void fail(const strew_env &site, strew_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(site.message, STREW_MESSAGE_BYTES, format, arguments);
  va_end(arguments);
  throw Failure{status};
}

Block allocate_block(const strew_env &site, size_t bytes) {
  const strew_device_allocator &custom = site.device_allocator;
  void *memory = custom.allocate ? custom.allocate(custom.user, bytes, site.device, site.stream)
                                 : platform::allocate(site, bytes);
  if (!memory) {
    fail(site, STREW_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes on CUDA device %d",
         bytes, site.device.id);
  }
  if (site.probe) site.probe->scratch_bytes += static_cast<int64_t>(bytes);
  return {memory, bytes};
}

void release_block(const strew_env &site, Block block) noexcept {
  const strew_device_allocator &custom = site.device_allocator;
  if (!block.memory) return;
  if (custom.allocate) {
    custom.release(custom.user, block.memory, block.bytes, site.device, site.stream);
  } else {
    platform::release(site, block.memory);
  }
}

Call::Call(const strew_env &where)
    : site(where),
      thresholds(where.probe && where.probe->miniature ? kMiniature : kFullSize),
      previous_device_(platform::enter_device(where)) {}

Call::~Call() {
  for (const Block &block : blocks_) release_block(site, block);
  platform::leave_device(site, previous_device_);
}

void *Call::allocate(int64_t count, size_t item_bytes) {
  int64_t bytes;
  if (__builtin_mul_overflow(std::max<int64_t>(count, 1), item_bytes, &bytes)) {
    fail(site, STREW_ERROR_MEMORY, "out of memory: the size of the scratch needed overflows");
  }
  /* The list grows first, so that its own failure cannot lose a block. */
  Block &block = blocks_.emplace_back();
  block = allocate_block(site, static_cast<size_t>(bytes));
  return block.memory;
}

Words Call::allocate_words(int64_t count, int64_t largest) {
  Words words = {nullptr, std::max(count, largest) >= thresholds.narrow_words};
  words.data = allocate(count, words.word_bytes());
  return words;
}

uint64_t *Call::allocate_word(int byte) {
  auto *word = allocate<uint64_t>(1);
  platform::set_bytes(site, word, byte, sizeof *word);
  return word;
}

Block Call::keep(const void *memory) noexcept {
  Block kept = {};
  for (Block &block : blocks_) {
    if (memory && block.memory == memory) std::swap(block, kept);
  }
  return kept;
}

void Call::sort(Pairs &pairs, int64_t count, int bits) {
  Pairs spare = pairs;
  for (Words *words : {&spare.keys, &spare.payloads}) {
    words->data = allocate(count, words->word_bytes());
  }
  Workspace workspace = {};
  platform::sort_pairs(site, workspace, pairs, spare, count, bits);
  workspace.memory = allocate(1, std::max<size_t>(workspace.bytes, 1));
  platform::sort_pairs(site, workspace, pairs, spare, count, bits);
}

void Call::scan(Words words, int64_t count) {
  Workspace workspace = {};
  platform::scan(site, workspace, words, count);
  workspace.memory = allocate(1, std::max<size_t>(workspace.bytes, 1));
  platform::scan(site, workspace, words, count);
}

void Call::expect_to_wait(const char *reason) const {
  if (!platform::is_capturing(site)) return;
  fail(site, STREW_ERROR_DEVICE, "this call cannot be captured in a CUDA graph: it synchronises %s",
       reason);
}

uint64_t Call::read(const uint64_t *word) const {
  uint64_t value;
  platform::download(site, &value, word, sizeof value);
  return value;
}

int64_t Call::read(Words words, int64_t i) const {
  if (words.wide) return static_cast<int64_t>(read(static_cast<uint64_t *>(words.data) + i));
  uint32_t value;
  platform::download(site, &value, static_cast<uint32_t *>(words.data) + i, sizeof value);
  return value;
}

} // namespace strew
