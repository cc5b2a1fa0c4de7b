#include "cuda/group/groups.h"

#include "cuda/group/bin_sort.h"

namespace strew {
namespace {

struct WritePairs {
  GroupRequest request;
  int64_t dropped_key;
  Pairs pairs;

  STREW_KERNEL void operator()(int64_t i) const {
    const Entries::Fetched entry = request.entries.fetch(i);
    const int64_t key = request.key(entry, request.filter.fetch(i));
    pairs.keys.set(i, key < 0 ? dropped_key : key);
    pairs.payloads.set(i, entry.slot);
  }
};

struct SearchStarts {
  Groups groups;

  STREW_KERNEL void operator()(int64_t key) const {
    groups.starts.set(key, lower_bound(groups.keys, groups.updates, key));
  }
};

/* A dropped update is imagined after the last one, so that the last group has an end. */
STREW_KERNEL int64_t key_or_dropped(const Groups &groups, int64_t i) {
  return i < groups.updates ? groups.keys[i] : groups.key_count;
}

STREW_KERNEL bool is_boundary(const Groups &groups, int64_t i) {
  return i == 0 || key_or_dropped(groups, i) != groups.keys[i - 1];
}

struct MarkBoundaries {
  Groups groups;

  STREW_KERNEL void operator()(int64_t i) const {
    groups.ranks.set(i, is_boundary(groups, i) && key_or_dropped(groups, i) < groups.key_count);
  }
};

struct CollectStarts {
  Groups groups;

  STREW_KERNEL void operator()(int64_t i) const {
    if (is_boundary(groups, i)) groups.starts.set(groups.ranks[i], i);
    if (i > groups.ranks[groups.updates] && i <= groups.count) groups.starts.set(i, 0);
  }
};

} // namespace

Groups find_groups(Device &device, Pairs sorted, int64_t updates, int64_t key_count, bool dense) {
  Groups groups = {sorted.keys, sorted.payloads, updates, key_count, {}, 0, dense, updates};
  groups.count = dense ? key_count : std::min(key_count, updates);
  groups.starts = device.allocate_words(groups.count + 1, updates);
  if (dense) {
    device.launch(groups.count + 1, SearchStarts{groups});
    return groups;
  }
  groups.ranks = device.allocate_words(updates + 1, updates);
  device.launch(updates + 1, MarkBoundaries{groups});
  device.scan(groups.ranks, updates + 1);
  device.launch(updates + 1, CollectStarts{groups});
  return groups;
}

Groups sort_into_groups(Device &device, const GroupRequest &request) {
  if (suits_bin_sort(device.thresholds, request))
    return bin_sort(device, request, nullptr, nullptr);
  const int64_t updates = request.entries.count;
  const int64_t largest = std::max(request.key_count, request.slot_count);
  Pairs pairs = {device.allocate_words(updates, largest), device.allocate_words(updates, largest)};
  device.launch(updates, WritePairs{request, request.dropped_key(), pairs});
  const int bits = strew_bits_for(request.key_count + request.may_drop);
  if (updates > 1 && bits > 0) device.sort(pairs, updates, bits);
  return find_groups(device, pairs, updates, request.key_count, request.dense);
}

} // namespace strew
