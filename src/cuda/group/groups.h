/* Entries grouped by key, in their own order within each group. */
#ifndef STREW_CUDA_GROUP_GROUPS_H
#define STREW_CUDA_GROUP_GROUPS_H

#include "cuda/index/entries.h"

namespace strew {

struct Groups {
  /* These have a word for each update, and are sorted by key. A dropped update has the key
   * `key_count`, and is in no group. */
  Words keys;
  Words slots; /* It has no data if the updates came sorted, so that update i has slot i. */
  int64_t updates;
  int64_t key_count;

  /* If `dense`, group g has key g. Otherwise only the keys that occur have a group. The host does
   * not know how many those are, so empty groups follow them up to `count`. */
  Words starts;
  int64_t count;
  bool dense;
  int64_t longest;  /* No group has more updates. */
  Words ranks = {}; /* Unless `dense`, update i is in the group before ranks[i + 1]. */

  struct Span {
    int64_t begin;
    int64_t end;

    STREW_KERNEL bool is_empty() const { return end <= begin; }
  };

  STREW_KERNEL Span span(int64_t group) const {
    assert(group >= 0 && group < count);
    return {starts[group], starts[group + 1]};
  }
  STREW_KERNEL int64_t key(int64_t group, Span span) const {
    return dense ? group : keys[span.begin];
  }
  STREW_KERNEL int64_t group_of(int64_t update) const {
    return dense ? keys[update] : ranks[update + 1] - 1;
  }
  STREW_KERNEL int64_t slot(int64_t update) const {
    assert(update >= 0 && update < updates);
    return slots.data ? slots[update] : update;
  }
};

/* A second index. An entry is dropped if its value in this index is. */
struct Filter {
  Index index;
  int64_t stride;

  STREW_KERNEL uint64_t fetch(int64_t entry) const { return index.fetch(entry * stride); }
};

struct GroupRequest {
  Entries entries;
  Filter filter;
  int64_t key_count;
  int64_t slot_count;
  bool may_drop;
  bool dense;
  bool outlives_call = false;

  /* Returns -1 if the entry is dropped. */
  STREW_KERNEL int64_t key(const Entries::Fetched &entry, uint64_t filter_value) const {
    const int64_t own = entries.key(entry);
    return filter.index.resolve(filter_value) >= 0 ? own : -1;
  }

  /* Without `may_drop`, a sort has no bit for the key `key_count`. Only a bad index would need it
   * then, and since that fails the call, the last valid key will do. */
  int64_t dropped_key() const { return key_count - !may_drop; }
};

/* Whether a start for every key is worth its cost in time and memory. */
inline bool can_be_dense(int64_t key_count, int64_t updates) {
  return strew_divide_up(key_count, kDenseGroupsPerEntry) <= updates;
}

Groups sort_into_groups(Device &device, const GroupRequest &request);

/* The keys are in order already. */
Groups find_groups(Device &device, Pairs sorted, int64_t updates, int64_t key_count, bool dense);

/* The first of `count` sorted words that is at least `value`, or `count`. */
STREW_KERNEL int64_t lower_bound(Words sorted, int64_t count, int64_t value) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = low + ((high - low) >> 1);
    if (sorted[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

} // namespace strew

#endif
