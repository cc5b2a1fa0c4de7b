#include "cuda/exec/device.h"

#include <cstdarg>
#include <cstdio>
#include <utility>

namespace strew {

constexpr int64_t kAlignment = 256;

void fail(const strew_env &env, strew_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(env.message, STREW_MESSAGE_BYTES, format, arguments);
  va_end(arguments);
  throw Failure{status};
}

Allocation allocate_memory(const strew_env &env, size_t bytes) {
  const strew_device_allocator &custom = env.device_allocator;
  void *memory = custom.allocate ? custom.allocate(custom.user, bytes, env.device, env.stream)
                                 : platform::allocate(env, bytes);
  if (!memory) {
    fail(env, STREW_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes on CUDA device %d",
         bytes, env.device.id);
  }
  if (env.probe) env.probe->scratch_bytes += static_cast<int64_t>(bytes);
  return {memory, bytes};
}

void release_memory(const strew_env &env, Allocation allocation) noexcept {
  const strew_device_allocator &custom = env.device_allocator;
  if (!allocation.memory) return;
  if (custom.allocate) {
    custom.release(custom.user, allocation.memory, allocation.bytes, env.device, env.stream);
  } else {
    platform::release(env, allocation.memory);
  }
}

Device::Device(const strew_env &own_env)
    : env(own_env),
      thresholds(own_env.probe && own_env.probe->miniature ? kMiniature : kFullSize),
      previous_device_(platform::enter_device(own_env)) {}

Device::~Device() {
  for (const Allocation &allocation : allocations_) release_memory(env, allocation);
  platform::leave_device(env, previous_device_);
}

void *Device::allocate(int64_t count, size_t element_bytes) {
  int64_t bytes;
  if (__builtin_mul_overflow(std::max<int64_t>(count, 1), element_bytes, &bytes)) {
    fail(env, STREW_ERROR_MEMORY, "out of memory: the size of the scratch needed overflows");
  }
  if (bytes <= reserved_bytes_) {
    reserved_bytes_ -= strew_round_up(bytes, kAlignment);
    return std::exchange(reserve_, reserve_ + strew_round_up(bytes, kAlignment));
  }
  /* The list grows first, so that its own failure cannot leak memory. */
  Allocation &allocation = allocations_.emplace_back();
  allocation = allocate_memory(env, static_cast<size_t>(bytes));
  return allocation.memory;
}

void Device::reserve(int64_t bytes, int arrays) {
  /* In miniature the arrays stay apart, so that the tests see an overrun of each. */
  if (env.probe && env.probe->miniature) return;
  bytes = strew_round_up(bytes, kAlignment) + arrays * kAlignment;
  reserve_ = allocate<char>(bytes);
  reserved_bytes_ = bytes;
}

Words Device::allocate_words(int64_t count, int64_t largest) {
  Words words = {nullptr, std::max(count, largest) >= thresholds.narrow_words};
  words.data = allocate(count, words.word_bytes());
  return words;
}

uint64_t *Device::allocate_word(int byte) {
  auto *word = allocate<uint64_t>(1);
  platform::set_bytes(env, word, byte, sizeof *word);
  return word;
}

Allocation Device::keep(const void *memory) noexcept {
  Allocation kept = {};
  for (Allocation &allocation : allocations_) {
    if (memory && allocation.memory == memory) std::swap(allocation, kept);
  }
  return kept;
}

void Device::sort(Pairs &pairs, int64_t count, int bits) {
  Pairs spare = pairs;
  for (Words *words : {&spare.keys, &spare.payloads}) {
    words->data = allocate(count, words->word_bytes());
  }
  Workspace workspace = {};
  platform::sort_pairs(env, workspace, pairs, spare, count, bits);
  workspace.memory = allocate(1, std::max<size_t>(workspace.bytes, 1));
  platform::sort_pairs(env, workspace, pairs, spare, count, bits);
}

void Device::scan(Words words, int64_t count) {
  Workspace workspace = {};
  platform::scan(env, workspace, words, count);
  workspace.memory = allocate(1, std::max<size_t>(workspace.bytes, 1));
  platform::scan(env, workspace, words, count);
}

void Device::expect_to_wait(const char *reason) const {
  if (!platform::is_capturing(env)) return;
  fail(env, STREW_ERROR_DEVICE, "this call cannot be captured in a CUDA graph: it synchronises %s",
       reason);
}

uint64_t Device::read(const uint64_t *word) const {
  uint64_t value;
  platform::download(env, &value, word, sizeof value);
  return value;
}

int64_t Device::read(Words words, int64_t i) const {
  if (words.wide) return static_cast<int64_t>(read(static_cast<uint64_t *>(words.data) + i));
  uint32_t value;
  platform::download(env, &value, static_cast<uint32_t *>(words.data) + i, sizeof value);
  return value;
}

} // namespace strew
