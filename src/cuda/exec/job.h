/* A problem with all that is worked out before a strategy is chosen. */
#ifndef STREW_CUDA_EXEC_JOB_H
#define STREW_CUDA_EXEC_JOB_H

#include "cuda/check/check.h"
#include "cuda/exec/layout.h"

namespace strew {

/* The target as a kernel that owns whole slices sees it. */
struct Target {
  Numbering cells;
  Numbering data; /* These are the old values. `first` is NULL if they all equal `fill`. */
  Pattern fill;
  bool copies_data; /* The kernel must also write the slices that no update reaches. */
};

struct Job {
  /* It writes only to scratch. */
  Job(Device &device, const strew_problem &problem);

  const strew_problem &problem;
  const Thresholds &thresholds;
  const platform::Limits limits;
  Check check;
  const Layout layout;

  Target target(bool visits_every_key) const;

  const Slice &slice_of(const Target &of) const {
    return of.copies_data ? layout.slice_from_data : layout.slice;
  }
};

/* Whether each result is a copy of one update. Those of propagate may have weights. */
inline bool only_copies(const strew_problem &problem) {
  return strew_is_assignment(problem.reduction) && !problem.source && strew_is_plain(&problem);
}

} // namespace strew

#endif
