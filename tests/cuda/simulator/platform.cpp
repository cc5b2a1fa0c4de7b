/* A simulated device: src/cuda/platform/platform.h for the back end, and device.h for the tests.
 *
 * Under AddressSanitizer, its memory is poisoned except while work on the stream runs, so host code
 * that reads a device pointer fails here as it would on a GPU. */
#include "cuda/platform/platform.h"

#include <sanitizer/asan_interface.h>

#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <numeric>
#include <random>

#pragma GCC visibility push(default)
#include "device.h"
#pragma GCC visibility pop

namespace {

using strew::platform::enforce;
using strew::platform::kJunk;

constexpr size_t kCapacity = size_t{8} << 30;
constexpr size_t kWorkspaceBytes = 777;

struct Simulator {
  std::map<void *, size_t> blocks;
  std::mt19937_64 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  bool capturing = false;
  device_counts counts = {};
  std::list<std::vector<char>> mapped;
  std::vector<std::function<void()>> graph;
  std::vector<void *> graph_blocks;

  void drop_graph() {
    graph.clear();
    for (void *block : graph_blocks) device_free(block);
    graph_blocks.clear();
  }

  /* What is left after that, the leak checker finds. */
  ~Simulator() { drop_graph(); }
} device;

void run(const std::function<void()> &work) {
  for (const auto &[memory, bytes] : device.blocks) ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  work();
  for (const auto &[memory, bytes] : device.blocks) ASAN_POISON_MEMORY_REGION(memory, bytes);
}

/* Answers a question about the workspace's size; true if that was all. */
bool only_measures(strew::Workspace &workspace) {
  enforce(!workspace.memory || workspace.bytes == kWorkspaceBytes, "a workspace has its size");
  workspace.bytes = kWorkspaceBytes;
  return !workspace.memory;
}

void stable_sort(strew::Pairs from, strew::Pairs to, strew::Pairs ruined, int64_t count, int bits) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (int64_t i = 0; i < count; i++) pairs.emplace_back(from.keys[i], from.payloads[i]);
  const int unsorted = 64 - bits;
  std::stable_sort(pairs.begin(), pairs.end(), [unsorted](const auto &a, const auto &b) {
    return static_cast<uint64_t>(a.first) << unsorted < static_cast<uint64_t>(b.first) << unsorted;
  });
  for (const strew::Words words : {ruined.keys, ruined.payloads}) {
    std::memset(words.data, kJunk, count * words.word_bytes());
  }
  for (int64_t i = 0; i < count; i++) {
    to.keys.set(i, pairs[i].first);
    to.payloads.set(i, pairs[i].second);
  }
}

} // namespace

void *device_stream() { return &device; }

void *device_allocate(size_t bytes) {
  void *memory = nullptr;
  if (bytes > kCapacity || posix_memalign(&memory, 256, bytes) != 0) return nullptr;
  std::memset(memory, kJunk, bytes);
  device.blocks[memory] = bytes;
  ASAN_POISON_MEMORY_REGION(memory, bytes);
  return memory;
}

void device_free(void *memory) {
  enforce(device.blocks.erase(memory) == 1, "only device memory is freed, and only once");
  std::free(memory);
}

void device_upload(void *to, const void *from, size_t bytes) {
  run([=] { std::memcpy(to, from, bytes); });
}

void device_download(void *to, const void *from, size_t bytes) {
  enforce(!device.capturing, "nothing waits for a stream that is being captured");
  device_upload(to, from, bytes);
}

bool device_count(device_counts *counts) {
  *counts = device.counts;
  return true;
}

void device_begin_capture() {
  device.drop_graph();
  device.capturing = true;
}

void device_end_capture() { device.capturing = false; }

void device_replay() {
  for (const auto &work : device.graph) run(work);
}

namespace strew::platform {

void enforce(bool kept, const char *rule) {
  if (kept) return;
  std::printf("the simulated device saw a rule broken: %s\n", rule);
  std::abort();
}

void count_launch() { device.counts.launches++; }

void enqueue(const strew_env &env, std::function<void()> work) {
  enforce(env.stream == device_stream(), "work goes to the caller's stream");
  if (device.capturing) {
    device.graph.push_back(std::move(work));
  } else {
    run(work);
  }
}

/* Steps of a random size that shares no factor with the count reach every number once. */
void for_each_shuffled(int64_t count, const std::function<void(int64_t)> &visit) {
  if (count == 0) return;
  std::uniform_int_distribution<int64_t> below_count(0, count - 1);
  int64_t step = below_count(device.random);
  while (std::gcd(step, count) != 1) step++;
  for (int64_t i = 0, at = below_count(device.random); i < count; i++, at = (at + step) % count) {
    visit(at);
  }
}

void require_device(const strew_env &env) {
  if (env.device.id == 0) return;
  fail(env, STREW_ERROR_DEVICE, "there is no CUDA device %d, only 1 in all", env.device.id);
}

int enter_device(const strew_env &env) {
  require_device(env);
  return 0;
}

void leave_device(const strew_env & /*env*/, int /*previous*/) noexcept {}

bool is_per_thread(const strew_env & /*env*/) { return false; }

bool is_capturing(const strew_env & /*env*/) { return device.capturing; }

Limits limits(const strew_env & /*env*/) { return {2, kSharedBytes}; }

void wait_for_device() noexcept {
  enforce(!device.capturing, "nothing waits during capture");
  device.counts.waits++;
}

void finish_work(const strew_env & /*env*/) { wait_for_device(); }

void *allocate_mapped(const strew_env & /*env*/, size_t bytes) {
  return device.mapped.emplace_back(bytes).data();
}

/* There is only one stream, so an event has nothing to order. It can only leak. */
void *record_event(const strew_env & /*env*/) { return new char; }

void follow_event(const strew_env & /*env*/, void * /*event*/, bool /*was_captured*/) {}

void destroy_event(void *event) noexcept { delete static_cast<char *>(event); }

void *allocate(const strew_env & /*env*/, size_t bytes) {
  device.counts.allocations++;
  void *memory = device_allocate(bytes);
  if (memory && device.capturing) device.graph_blocks.push_back(memory);
  return memory;
}

void release(const strew_env & /*env*/, void *memory) noexcept {
  if (!device.capturing) device_free(memory);
}

void release_idle_memory() noexcept {}

void set_bytes(const strew_env &env, void *memory, int byte, size_t bytes) {
  count_launch();
  enqueue(env, [=] { std::memset(memory, byte, bytes); });
}

void download(const strew_env & /*env*/, void *to, const void *from, size_t bytes) {
  device.counts.waits++;
  device_download(to, from, bytes);
}

void sort_pairs(const strew_env &env, Workspace &workspace, Pairs &pairs, Pairs &spare,
                int64_t count, int bits) {
  enforce(pairs.keys.wide == pairs.payloads.wide, "keys and payloads have one width");
  enforce(bits >= 1 && static_cast<size_t>(bits) <= 8 * pairs.keys.word_bytes(), "keys have bits");
  if (only_measures(workspace)) return;
  count_launch();
  const Pairs given = pairs;
  if (device.random() % 2) std::swap(pairs, spare);
  enqueue(env,
          [given, pairs, spare, count, bits] { stable_sort(given, pairs, spare, count, bits); });
}

void scan(const strew_env &env, Workspace &workspace, Words words, int64_t count) {
  if (only_measures(workspace)) return;
  count_launch();
  enqueue(env, [=] {
    for (int64_t i = 0, sum = 0; i < count; i++) {
      const int64_t word = words[i];
      words.set(i, sum);
      sum += word;
    }
  });
}

} // namespace strew::platform
