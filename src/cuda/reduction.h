/* What the kernels that reduce groups have in common. */
#ifndef STREW_CUDA_REDUCTION_H
#define STREW_CUDA_REDUCTION_H

#include "cuda/groups.h"

namespace strew {

/* The updates of a job, in groups. */
struct Updates {
  Groups groups;
  Numbering values;    /* by slot */
  const void *weights; /* in the order of the groups, or NULL */
};

/* Each reduces every group, for its own families of rules. They are apart to compile apart. */
void fold_rounding(Job &job, const Updates &updates);
void fold_selecting(Job &job, const Updates &updates);
void fold_integers(Job &job, const Updates &updates);

/* The groups that are too long for one thread. */
struct HotGroups {
  int64_t shortest = INT64_MAX;
  uint64_t *count = nullptr;
  int64_t *groups = nullptr;
};

struct Reduction {
  Updates updates;
  Target target;
  Strips strips;
  bool include_self;

  /* One strip of every slice. */
  struct Column {
    int64_t strip;
    Nest<kOperands>::Offsets offsets;
  };

  STREW_KERNEL Column column(int64_t strip) const { return {strip, strips.nest.at(strip)}; }

  template <class Strip>
  STREW_KERNEL Strip initial(int64_t key, const Column &at, bool aligned) const {
    if (!target.initial.first) return target.fill.on_strip<Strip>(at.strip);
    return load<Strip>(target.initial[key] + at.offsets.of[kInitial], aligned);
  }

  STREW_KERNEL const char *value(int64_t slot, const Column &at) const {
    return updates.values[slot] + at.offsets.of[kValues];
  }

  STREW_KERNEL char *cell(int64_t key, const Column &at) const {
    return target.cells[key] + at.offsets.of[kTable];
  }

  /* Only float32 and float64 can have weights. */
  template <class Item>
  STREW_KERNEL Item weight(int64_t update) const {
    if constexpr (std::is_floating_point_v<Item>) {
      if (updates.weights) return static_cast<const Item *>(updates.weights)[update];
    }
    return Item{};
  }

  template <class Item>
  STREW_KERNEL Item weigh(Item item, Item weight) const {
    if constexpr (std::is_floating_point_v<Item>) {
      if (updates.weights) return item * weight;
    }
    return item;
  }
};

} // namespace strew

#endif
