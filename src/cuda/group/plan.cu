#include "cuda/group/plan.h"

#include <atomic>
#include <cinttypes>
#include <memory>

#include "cuda/index/search.h"

namespace strew {
namespace {

struct Grouping {
  Groups groups;
  std::array<Allocation, 6> allocations;

  /* Only a plan that did not wait has these. While it keeps to the stream that built it, that
   * stream orders all its uses, and its release too. */
  void *stream;
  void *built;
  bool was_captured;
  std::atomic<bool> has_left_stream;
};

struct ResolveKeys {
  Index index;
  int64_t stride;
  int64_t *keys;
  uint64_t *any_dropped;

  STREW_KERNEL void operator()(int64_t i) const {
    keys[i] = index.resolve(index.fetch(i * stride));
    if (keys[i] < 0) *any_dropped = 1;
  }
};

struct CopyOffsets {
  Index offsets;
  int64_t stride;
  Words copy;
  uint64_t *first_bad;

  STREW_KERNEL int64_t at(int64_t i) const {
    return static_cast<int64_t>(offsets.extend(offsets.fetch(i * stride)));
  }

  STREW_KERNEL void operator()(int64_t i) const {
    copy.set(i, at(i));
    const bool is_bad = i == 0 ? at(0) != 0 : at(i) < at(i - 1);
    if (is_bad) platform::atomic_min(first_bad, static_cast<uint64_t>(i));
  }
};

struct ExpandOffsets {
  Words offsets;
  int64_t offset_count;
  Words keys;

  STREW_KERNEL void operator()(int64_t i) const {
    keys.set(i, lower_bound(offsets, offset_count, i + 1) - 1);
  }
};

struct FindLongest {
  Groups groups;
  int64_t threads;
  uint64_t *result;

  STREW_KERNEL void operator()(int64_t thread) const {
    uint64_t longest = 0;
    for (int64_t group = thread; group < groups.count; group += threads) {
      const Groups::Span span = groups.span(group);
      const uint64_t length = span.is_empty() ? 0 : span.end - span.begin;
      if (length > longest) longest = length;
    }
    if (longest > *result) platform::atomic_max(result, longest);
  }
};

/* Reading the longest group also waits for the stream, after which any stream may use the plan. */
void complete(Device &device, strew_plan &plan, int64_t *keys, Groups groups,
              Finding *finding = nullptr) {
  auto grouping = std::make_unique<Grouping>();
  if (finding) {
    grouping->stream = device.env.stream;
    grouping->was_captured = platform::is_capturing(device.env);
    grouping->has_left_stream = platform::is_per_thread(device.env);
    grouping->built = platform::record_event(device.env);
  } else {
    const FindLongest find = {groups, search_threads(device, groups.count),
                              device.allocate_word(0)};
    device.launch(find.threads, find);
    groups.longest = static_cast<int64_t>(device.read(find.result));
  }
  grouping->groups = groups;
  grouping->allocations = {device.keep(keys),
                           device.keep(groups.keys.data),
                           device.keep(groups.slots.data),
                           device.keep(groups.starts.data),
                           device.keep(groups.ranks.data),
                           device.keep(finding)};
  plan.keys = keys;
  plan.finding = finding;
  plan.grouping = grouping.release();
}

} // namespace

void plan_index(Device &device, const strew_term &term, strew_plan &plan) {
  if (!term.defers) device.expect_to_wait("to build a plan; use bounds=\"defer\"");
  auto *keys = device.allocate<int64_t>(plan.count);
  Finding *finding = term.defers ? device.allocate<Finding>(1) : nullptr;
  if (finding) open_finding(device, finding, {});
  uint64_t *any_dropped = finding ? &finding->is_bad : device.allocate_word(0);
  device.launch(plan.count,
                ResolveKeys{Index(term, nullptr), term.operand->strides[0], keys, any_dropped});
  plan.has_drops = !finding && device.read(any_dropped) != 0;
  if (plan.has_drops && can_fail(term)) throw Failure{STREW_ERROR_INDEX};

  Groups groups = {};
  if (plan.count > 0 && plan.size > 0) {
    GroupRequest request = {
        {}, {}, plan.size, plan.count, plan.has_drops, can_be_dense(plan.size, plan.count)};
    request.entries.nest.wrap(plan.count, {0, 1, sizeof(int64_t)});
    request.entries.index = Index(Words{keys, true});
    request.entries.key_stride = 1;
    request.entries.count = plan.count;
    request.outlives_call = true;
    groups = sort_into_groups(device, request);
  }
  if (finding) close_finding(device, finding, {term}, {}, &finding->error);
  complete(device, plan, keys, groups, finding);
}

void plan_offsets(Device &device, const strew_view &offsets, strew_plan &plan) {
  device.expect_to_wait("to build a plan");
  const Words copy = {device.allocate<int64_t>(offsets.count), true};
  uint64_t *first_bad = device.allocate_word(0xFF);
  device.launch(offsets.count, CopyOffsets{Index(offsets), offsets.strides[0], copy, first_bad});
  const uint64_t bad = device.read(first_bad);
  if (bad != kNowhere) {
    fail(device.env, STREW_ERROR_VALUE,
         "offsets must start at 0 and never decrease, but %" PRId64 " stands at position %" PRIu64,
         device.read(copy, static_cast<int64_t>(bad)), bad);
  }

  plan.count = device.read(copy, plan.size);
  plan.has_drops = false;
  auto *keys = device.allocate<int64_t>(plan.count);
  const Pairs sorted = {{keys, true}, {}};
  device.launch(plan.count, ExpandOffsets{copy, offsets.count, sorted.keys});
  if (plan.count == 0) return complete(device, plan, keys, {});
  const bool dense = can_be_dense(plan.size, plan.count);
  complete(device, plan, keys, find_groups(device, sorted, plan.count, plan.size, dense));
}

void free_plan(strew_plan &plan) {
  const std::unique_ptr<Grouping> grouping(static_cast<Grouping *>(plan.grouping));
  if (!grouping) return;
  char message[STREW_MESSAGE_BYTES];
  strew_env env = {};
  env.device = plan.index.device;
  env.device_allocator = plan.device_allocator;
  env.message = message;
  const Device device(env);
  if (grouping->built) platform::destroy_event(grouping->built);
  if (grouping->built && !grouping->has_left_stream) {
    env.stream = grouping->stream;
  } else {
    /* Any stream may still be using the plan, and the one that built it may be gone. */
    platform::wait_for_device();
  }
  for (const Allocation &allocation : grouping->allocations) release_memory(env, allocation);
}

void follow_plan(const Device &device, const strew_plan &plan) {
  Grouping &grouping = *static_cast<Grouping *>(plan.grouping);
  const bool is_same_stream = device.env.stream == grouping.stream &&
                              platform::is_capturing(device.env) == grouping.was_captured;
  if (is_same_stream && !platform::is_per_thread(device.env)) return;
  grouping.has_left_stream = true;
  platform::follow_event(device.env, grouping.built, grouping.was_captured);
}

const Groups &groups_of(const strew_plan &plan) {
  return static_cast<const Grouping *>(plan.grouping)->groups;
}

} // namespace strew
