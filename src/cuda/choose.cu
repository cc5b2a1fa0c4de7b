/* Which strategy runs which problem. */
#include "cuda/move.h"
#include "cuda/strategies.h"

namespace strew {
namespace {

bool gathers(const Job &job) { return job.problem.gathers; }

bool only_assigns(const Job &job) {
  return job.problem.reduce == STREW_ASSIGN && !job.problem.source;
}

bool can_run_direct(const Job &job) {
  const strew_problem &problem = job.problem;
  const auto &ordered = job.layout.ordered_loops;
  const bool is_one_mask = problem.term_count == 1 && !problem.terms[0].index &&
                           problem.terms[0].mask.count == job.layout.steps;
  const bool updates_are_alike = std::all_of(
      ordered.begin(), ordered.end(), [](const strew_loop *loop) { return loop->values == 0; });
  return only_assigns(job) && (is_one_mask || updates_are_alike);
}

bool can_run_winner(const Job &job) {
  return only_assigns(job) &&
         divide_up(job.layout.keys.count, kDenseWinnersPerSite) <= job.layout.sites();
}

bool always(const Job & /*job*/) { return true; }

bool is_small(const Job &job) {
  return job.layout.sites() * job.layout.slice_bytes() <= job.call.thresholds.small_bytes;
}

bool is_small_or_narrow(const Job &job) {
  return is_small(job) || job.layout.slice_bytes() < job.call.thresholds.wide_slice_bytes;
}

bool has_many_lanes_or_few_steps(const Job &job) {
  const Thresholds &thresholds = job.call.thresholds;
  return job.layout.lanes >= thresholds.many_lanes || job.layout.steps <= thresholds.few_steps;
}

struct Strategy {
  const char *name;
  bool (*can_run)(const Job &);
  bool (*suits)(const Job &);
  void (*run)(Job &);
};

/* The first that can run a problem, and suits it, is taken. */
constexpr Strategy kStrategies[] = {
    {"gather", gathers, always, run_gather},
    {"direct", can_run_direct, always, run_direct},
    {"planned", can_run_planned, always, run_planned},
    {"winner", can_run_winner, always, run_winner},
    {"vector_atomic", can_run_vector_atomic, is_small, run_vector_atomic},
    {"atomic", can_run_atomic, is_small_or_narrow, run_atomic},
    {"lanes", can_run_lanes, has_many_lanes_or_few_steps, run_lanes},
    {"sorted", always, always, run_sorted},
};

const Strategy &choose(const Job &job) {
  const strew_probe *probe = job.call.site.probe;
  const char *forced = probe && !gathers(job) ? probe->force_strategy : nullptr;
  for (const Strategy &strategy : kStrategies) {
    if (forced && std::strcmp(forced, strategy.name) == 0 && strategy.can_run(job)) return strategy;
  }
  return *std::find_if(std::begin(kStrategies), std::end(kStrategies),
                       [&](const Strategy &s) { return s.can_run(job) && s.suits(job); });
}

} // namespace

void run(Call &call, strew_problem &problem) {
  Job job(call, problem);
  const Strategy &strategy = choose(job);
  if (call.site.probe) {
    call.site.probe->strategy = strategy.name;
    call.site.probe->isa = "cuda";
  }
  strategy.run(job);
  job.finish();
}

} // namespace strew
