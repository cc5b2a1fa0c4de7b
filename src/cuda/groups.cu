#include "cuda/groups.h"

namespace strew {
namespace {

struct WritePairs {
  GroupRequest request;
  Pairs pairs;

  STREW_KERNEL void operator()(int64_t i) const {
    const Sites::Fetched site = request.sites.fetch(i);
    const Filter &filter = request.filter;
    const bool passes = filter.index.resolve(filter.index.fetch(i * filter.stride)) >= 0;
    const int64_t key = request.sites.key(site);
    /* A bad index has no key of its own unless `may_drop`, but then the call fails anyway. */
    pairs.keys.set(i, key >= 0 && passes ? key : request.key_count - !request.may_drop);
    pairs.payloads.set(i, site.slot);
  }
};

struct SearchStarts {
  Groups groups;

  STREW_KERNEL void operator()(int64_t key) const {
    groups.starts.set(key, lower_bound(groups.keys, groups.updates, key));
  }
};

/* The end of the updates counts as one more that is dropped. */
STREW_KERNEL int64_t key_or_dropped(const Groups &groups, int64_t i) {
  return i < groups.updates ? groups.keys[i] : groups.key_count;
}

STREW_KERNEL bool is_boundary(const Groups &groups, int64_t i) {
  return i == 0 || key_or_dropped(groups, i) != groups.keys[i - 1];
}

struct MarkBoundaries {
  Groups groups;
  Words ranks;

  STREW_KERNEL void operator()(int64_t i) const {
    ranks.set(i, is_boundary(groups, i) && key_or_dropped(groups, i) < groups.key_count);
  }
};

struct CollectStarts {
  Groups groups;
  Words ranks;

  STREW_KERNEL void operator()(int64_t i) const {
    if (is_boundary(groups, i)) groups.starts.set(ranks[i], i);
    if (i > ranks[groups.updates] && i <= groups.count) groups.starts.set(i, 0);
  }
};

} // namespace

Groups find_groups(Call &call, Pairs sorted, int64_t updates, int64_t key_count, bool dense) {
  Groups groups = {sorted.keys, sorted.payloads, updates, key_count, {}, 0, dense, updates};
  groups.count = dense ? key_count : std::min(key_count, updates);
  groups.starts = call.allocate_words(groups.count + 1, updates);
  if (dense) {
    call.launch(groups.count + 1, SearchStarts{groups});
    return groups;
  }
  const Words ranks = call.allocate_words(updates + 1, updates);
  call.launch(updates + 1, MarkBoundaries{groups, ranks});
  call.scan(ranks, updates + 1);
  call.launch(updates + 1, CollectStarts{groups, ranks});
  return groups;
}

Groups sort_into_groups(Call &call, const GroupRequest &request) {
  const int64_t updates = request.sites.count;
  const int64_t largest = std::max(request.key_count, request.slot_count);
  Pairs pairs = {call.allocate_words(updates, largest), call.allocate_words(updates, largest)};
  call.launch(updates, WritePairs{request, pairs});
  const int bits = bit_width(request.key_count - !request.may_drop);
  if (updates > 1 && bits > 0) call.sort(pairs, updates, bits);
  return find_groups(call, pairs, updates, request.key_count, request.dense);
}

} // namespace strew
