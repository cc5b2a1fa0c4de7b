/* How a call learns of a bad index, and what it then does.
 *
 * Every kernel that resolves an index sets a word if a value is bad. Under "raise" the host waits
 * to read that word. Under "defer" the word guards the writes, and a last kernel gives the verdict.
 * A kernel whose every block sees the whole index can do both itself, which saves two launches. */
#ifndef STREW_CUDA_CHECK_CHECK_H
#define STREW_CUDA_CHECK_CHECK_H

#include <array>

#include "cuda/check/verdict.h"
#include "cuda/exec/device.h"

namespace strew {

class Check {
 public:
  /* It refuses a capture that it would break, and queues nothing. */
  Check(const Device &device, const strew_problem &problem);

  /* Whether one kernel may see to the whole check. */
  bool can_hand_over() const;

  /* Exactly one of these comes before any kernel that reads an index. */
  void open(Device &device);
  void hand_over() { is_handed_over_ = true; }

  bool is_handed_over() const { return is_handed_over_; }
  Verdict verdict(const Device &device) const;

  /* Kernels set this at a bad index. It is NULL if they need not. */
  uint64_t *word() const { return word_; }
  /* It is NULL unless a check is deferred. */
  const uint64_t *guard() const { return finding_ ? &finding_->is_bad : nullptr; }

  /* These come once every index has been read. The first waits and throws, under "raise". */
  void settle(const Device &device) const;
  void close(const Device &device) const;

 private:
  const strew_problem &problem_;
  bool waits_ = false;
  bool defers_ = false;
  bool has_deferred_plan_ = false;
  bool is_handed_over_ = false;
  uint64_t *word_ = nullptr;
  Finding *finding_;
};

/* Begins a finding, with the errors of the plans among the terms. */
void open_finding(const Device &device, Finding *finding, const std::vector<strew_term> &terms);

/* Queues the verdict on each term that defers, which happens only if the finding is bad. */
void close_finding(const Device &device, const Finding *finding,
                   const std::vector<strew_term> &terms, const std::array<Bytes, 2> &new_results,
                   strew_index_error *copy);

/* As backend.h describes it. */
void defer_check(const Device &device, const std::vector<strew_term> &terms, Finding *finding);

} // namespace strew

#endif
