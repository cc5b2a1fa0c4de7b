/* One problem being run: what every strategy starts from. */
#ifndef STREW_CUDA_JOB_H
#define STREW_CUDA_JOB_H

#include "cuda/index.h"
#include "cuda/layout.h"

namespace strew {

/* Tells a kernel the key and the slot of each site. */
struct Sites {
  enum { kKey, kSlot, kIndex };

  Nest<3> nest;
  Index index;
  int64_t key_origin;
  int64_t key_stride; /* per unit of the resolved index */
  int64_t slot_origin;
  int64_t count;

  /* A site whose index may still be on its way from memory. */
  struct Fetched {
    int64_t lane_key;
    int64_t slot;
    uint64_t index;
  };

  STREW_KERNEL Fetched fetch(int64_t site) const {
    const Nest<3>::Offsets at = nest.at(site);
    return {key_origin + at.of[kKey], slot_origin + at.of[kSlot], index.fetch(at.of[kIndex])};
  }

  /* -1 if the site is dropped. */
  STREW_KERNEL int64_t key(const Fetched &site) const {
    const int64_t position = index.resolve(site.index);
    return position < 0 ? -1 : site.lane_key + position * key_stride;
  }

  STREW_KERNEL int64_t slot(int64_t site) const { return slot_origin + nest.at(site).of[kSlot]; }
};

/* Where a kernel that owns whole slices writes them, and what they held before. */
struct Target {
  Numbering cells;
  Numbering initial; /* `first` is NULL where they held `fill` */
  Pattern fill;
  bool copies; /* the kernel must also write the slices that nothing hits */
};

/* A strategy first allocates all that it needs and does the work that touches only scratch. It then
 * calls `start_writing`, after which nothing may fail but the device itself. */
class Job {
 public:
  Job(Call &call, strew_problem &problem);

  Call &call;
  const strew_problem &problem;
  const Layout layout;

  enum Order { kAsInMemory, kLanesInnermost };
  /* Either order keeps that of the ordered loops. It may launch kernels, so ask only once. */
  Sites sites(Order order = kAsInMemory);
  Index lookup_rows() const { return Index(problem.source->index, bad_); }

  /* Says that the launches so far have resolved every index. */
  void note_indices_checked() { indices_checked_ = true; }
  /* Makes sure that `start_writing` knows whether an index is bad, unless that can wait. */
  void check_indices(const Sites &sites);

  /* Asks to make the copy of `data` along the way, for a kernel that visits every key. */
  void offer_to_copy();
  Target target() const;
  const Slice &slice() const { return copies_ ? layout.slice_from_data : layout.slice; }

  void start_writing();
  void finish();

 private:
  Index term_index(int t);
  Index combine_terms(const std::vector<const strew_loop *> &loops);
  void throw_if_bad();

  uint64_t *bad_ = nullptr; /* on the device; NULL once no index can be bad */
  bool indices_checked_ = false;
  bool copies_ = false;
};

} // namespace strew

#endif
