/* The operands of the kernels that reduce groups. */
#ifndef STREW_CUDA_KERNELS_OPERANDS_H
#define STREW_CUDA_KERNELS_OPERANDS_H

#include "cuda/group/updates.h"

namespace strew {

struct Operands {
  Updates updates;
  Target target;
  Strips strips;
  bool include_self;

  /* The same strip of every slice. */
  struct Column {
    int64_t strip;
    SliceOffsets offsets;
  };

  STREW_KERNEL Column column(int64_t strip) const { return {strip, strips.nest.at(strip)}; }

  template <class Strip>
  STREW_KERNEL Strip data(int64_t key, const Column &at, bool aligned) const {
    if (!target.data.first) return target.fill.on_strip<Strip>(at.strip);
    return load<Strip>(target.data[key] + at.offsets.of[kData], aligned);
  }

  STREW_KERNEL const char *value(int64_t slot, const Column &at) const {
    return updates.values[slot] + at.offsets.of[kValues];
  }

  STREW_KERNEL char *cell(int64_t key, const Column &at) const {
    return target.cells[key] + at.offsets.of[kTarget];
  }

  template <class Rule>
  STREW_KERNEL typename Rule::Element weight(int64_t update) const {
    using Element = typename Rule::Element;
    assert(Rule::kWeighs == (updates.weights != nullptr));
    return Rule::kWeighs ? static_cast<const Element *>(updates.weights)[update] : Element{};
  }

  template <class Rule, class Strip>
  STREW_KERNEL static Strip weigh(Strip strip, typename Rule::Element weight) {
    if constexpr (Rule::kWeighs) {
      STREW_UNROLL
      for (auto &value : strip.elements) value *= weight;
    }
    return strip;
  }
};

} // namespace strew

#endif
