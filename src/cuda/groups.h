/* Sites grouped by key, in their own order within each group. */
#ifndef STREW_CUDA_GROUPS_H
#define STREW_CUDA_GROUPS_H

#include "cuda/job.h"

namespace strew {

struct Groups {
  /* For each update, by key. A dropped one has the key `key_count`, and is in no group. */
  Words keys;
  Words slots; /* no data if the updates came sorted, in consecutive slots */
  int64_t updates;
  int64_t key_count;

  /* If `dense`, group g has key g. If not, the keys that nothing hits are left out, and as many
   * empty groups as it takes to reach `count` follow the rest. */
  Words starts;
  int64_t count;
  bool dense;
  int64_t longest; /* no group has more updates */

  struct Span {
    int64_t begin;
    int64_t end;

    STREW_KERNEL bool is_empty() const { return end <= begin; }
  };

  STREW_KERNEL Span span(int64_t group) const { return {starts[group], starts[group + 1]}; }
  STREW_KERNEL int64_t key(int64_t group, Span span) const {
    return dense ? group : keys[span.begin];
  }
  STREW_KERNEL int64_t slot(int64_t update) const { return slots.data ? slots[update] : update; }
};

/* A second index, which drops a site if it is itself dropped. */
struct Filter {
  Index index;
  int64_t stride;
};

struct GroupRequest {
  Sites sites;
  Filter filter;
  int64_t key_count;
  int64_t slot_count;
  bool may_drop;
  bool dense;
};

/* Whether a start for every key is worth its cost in time and memory. */
inline bool can_be_dense(int64_t key_count, int64_t updates) {
  return divide_up(key_count, kDenseGroupsPerSite) <= updates;
}

Groups sort_into_groups(Call &call, const GroupRequest &request);

/* For keys that are in order already. */
Groups find_groups(Call &call, Pairs sorted, int64_t updates, int64_t key_count, bool dense);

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
