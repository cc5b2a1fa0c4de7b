#include "cuda/check/check.h"

#include "cuda/group/plan.h"
#include "cuda/index/search.h"

namespace strew {
namespace {

struct OpenFinding {
  Finding *finding;
  Record *record;
  int plan_count;
  const Finding *of_plans[STREW_MAX_TERMS + 1];

  STREW_KERNEL void operator()(int64_t /*thread*/) const {
    finding->is_bad = 0;
    for (int p = 0; p < plan_count; p++) {
      if (!of_plans[p]->is_bad) continue;
      finding->is_bad = 1;
      record->write([&](strew_index_error &error) { error = of_plans[p]->error; });
      return;
    }
  }
};

struct CloseFinding {
  static constexpr int kThreads = 1024;
  static constexpr int kBlocksAtOnce = 1;

  struct alignas(kVectorBytes) Shared {
    uint64_t first;
  };

  const Finding *finding;
  Verdict verdict;

  STREW_KERNEL void operator()(Block<kThreads> block, Shared &shared) const {
    if (finding->is_bad) verdict.deliver(block, shared.first);
  }
};

/* The source index comes first, as it does among the CPU's errors. */
std::vector<strew_term> terms_of(const strew_problem &problem) {
  std::vector<strew_term> terms;
  if (problem.source) terms.push_back(*problem.source);
  terms.insert(terms.end(), problem.terms, problem.terms + problem.term_count);
  return terms;
}

std::array<Bytes, 2> new_results_of(const strew_problem &problem) {
  if (!problem.out_is_new) return {};
  const int64_t count = problem.out->count;
  return {Bytes{problem.out->data, count * strew_dtype_bytes(problem.dtype)},
          Bytes{reinterpret_cast<char *>(problem.positions),
                problem.positions ? count * int64_t{sizeof(int64_t)} : 0}};
}

} // namespace

Check::Check(const Device &device, const strew_problem &problem)
    : problem_(problem), finding_(static_cast<Finding *>(device.env.finding)) {
  const auto note = [&](const strew_term &term) {
    waits_ |= can_fail(term) && !term.defers;
    defers_ |= term.defers && !finding_;
    has_deferred_plan_ |= term.deferred_plan && !finding_;
  };
  if (problem.source) note(*problem.source);
  std::for_each(problem.terms, problem.terms + problem.term_count, note);
  if (waits_) device.expect_to_wait("to check the indices; use a Plan, or bounds=\"defer\"");
}

bool Check::can_hand_over() const {
  return defers_ && problem_.term_count == 1 && !problem_.source;
}

void Check::open(Device &device) {
  if (waits_) word_ = device.allocate_word(0);
  if ((!defers_ && !has_deferred_plan_) || strew_is_dry_run(&device.env)) return;
  finding_ = device.allocate<Finding>(1);
  open_finding(device, finding_, terms_of(problem_));
  if (defers_) word_ = &finding_->is_bad;
}

Verdict Check::verdict(const Device &device) const {
  if (!is_handed_over_) return {};
  Verdict verdict(device.env, problem_.terms, 1);
  const std::array<Bytes, 2> results = new_results_of(problem_);
  std::copy(results.begin(), results.end(), verdict.new_results);
  return verdict;
}

void Check::settle(const Device &device) const {
  if (waits_ && device.read(word_)) throw Failure{STREW_ERROR_INDEX};
}

void Check::close(const Device &device) const {
  if (is_handed_over_ || (!defers_ && !has_deferred_plan_)) return;
  close_finding(device, finding_, terms_of(problem_), new_results_of(problem_), nullptr);
}

void open_finding(const Device &device, Finding *finding, const std::vector<strew_term> &terms) {
  OpenFinding open = {finding, record_of(device.env), 0, {}};
  for (const strew_term &term : terms) {
    if (!term.deferred_plan) continue;
    follow_plan(device, *term.deferred_plan);
    open.of_plans[open.plan_count++] = static_cast<const Finding *>(term.deferred_plan->finding);
  }
  device.launch(1, open);
}

void close_finding(const Device &device, const Finding *finding,
                   const std::vector<strew_term> &terms, const std::array<Bytes, 2> &new_results,
                   strew_index_error *copy) {
  bool has_cleared = !new_results[0].first;
  const auto launch = [&](Verdict verdict) {
    if (!has_cleared) std::copy(new_results.begin(), new_results.end(), verdict.new_results);
    has_cleared = true;
    verdict.copy = copy;
    device.launch_blocks({1}, CloseFinding{finding, verdict});
  };
  for (const strew_term &term : terms) {
    if (!term.defers || term.component > 0) continue;
    /* A call with ND tuples has no other index. */
    launch(Verdict(device.env, &term, term.component == 0 ? static_cast<int>(terms.size()) : 1));
  }
  if (!has_cleared) launch({});
}

void defer_check(const Device &device, const std::vector<strew_term> &terms, Finding *finding) {
  open_finding(device, finding, terms);
  for (const strew_term &term : terms) {
    if (term.defers) mark_bad_index(device, term, &finding->is_bad);
  }
  close_finding(device, finding, terms, {}, nullptr);
}

} // namespace strew
