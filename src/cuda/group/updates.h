/* The updates of a job, in the order of their groups. */
#ifndef STREW_CUDA_GROUP_UPDATES_H
#define STREW_CUDA_GROUP_UPDATES_H

#include "cuda/group/groups.h"

namespace strew {

struct Updates {
  Groups groups;
  Numbering values;    /* They are numbered by slot. */
  const void *weights; /* They are in the order of the groups, or NULL. */
};

/* For propagate, this reads the whole source index, and puts its rows and the weights in the order
 * of the groups. That is done once here, and not once for each strip. */
Updates arrange_updates(Device &device, const Job &job, const Groups &groups);

/* Whether propagate's weights are one accumulator for each edge, which can be arranged too. */
bool has_plain_weights(const strew_problem &problem);

/* The distance between the weights of two edges. */
inline int64_t edge_weights_stride(const strew_problem &problem) {
  return problem.independent < problem.loop_count ? problem.loops[problem.independent].weights : 0;
}

inline bool source_can_drop(const strew_problem &problem) {
  return problem.source && can_drop(*problem.source);
}

} // namespace strew

#endif
