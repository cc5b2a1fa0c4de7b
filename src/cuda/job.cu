#include "cuda/job.h"

#include "cuda/mask.h"
#include "cuda/move.h"

namespace strew {
namespace {

struct Upload {
  Pattern pattern;
  char *to;

  STREW_KERNEL void operator()(int64_t /*thread*/) const { store(to, pattern.on_strip<Vector>(0)); }
};

/* Adds one term's share to the key of each site. */
struct AddTerm {
  Nest<1> nest;
  Index index;
  int64_t stride;
  int64_t origin;
  bool is_first;
  int64_t *keys;

  STREW_KERNEL void operator()(int64_t site) const {
    const int64_t position = index.resolve(index.fetch(nest.at(site).of[0]));
    const int64_t key = is_first ? origin : keys[site];
    keys[site] = position < 0 || key < 0 ? -1 : key + position * stride;
  }
};

struct ResolveAll {
  Sites sites;

  STREW_KERNEL void operator()(int64_t thread) const {
    Sites::Fetched batch[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      batch[j] = sites.fetch(smaller(batch_item(thread, j), sites.count - 1));
    }
    STREW_UNROLL
    for (const Sites::Fetched &site : batch) sites.key(site);
  }
};

/* An index on the host only moves the table, unless it is dropped. */
void absorb_host_indices(strew_problem &problem) {
  int kept = 0;
  for (int t = 0; t < problem.term_count; t++) {
    const strew_term term = problem.terms[t];
    if (term.operand->on_host) {
      const int64_t position = term.index ? resolve_on_host(term) : term.mask.origin;
      if (position < 0 && can_fail(term)) throw Failure{STREW_ERROR_INDEX};
      if (position >= 0) {
        problem.target += position * term.stride;
        problem.covers_out = false;
        continue;
      }
    }
    for (int l = 0; l < problem.loop_count; l++) {
      problem.loops[l].index[kept] = problem.loops[l].index[t];
    }
    problem.terms[kept++] = term;
  }
  problem.term_count = kept;
}

bool any_index_can_fail(const strew_problem &problem) {
  return (problem.source && can_fail(problem.source->index)) ||
         std::any_of(problem.terms, problem.terms + problem.term_count, can_fail);
}

/* Leaves nothing on the host that a kernel would read. */
strew_problem &bring_to_device(Call &call, strew_problem &problem) {
  absorb_host_indices(problem);
  if (any_index_can_fail(problem)) {
    call.expect_to_wait("to check the indices; use a Plan, or a bounds mode other than \"raise\"");
  }
  if (problem.values_on_host) {
    const Upload upload = {Pattern(problem.values, strew_dtype_bytes(problem.dtype)),
                           call.allocate<char>(kVectorBytes)};
    call.launch(1, upload);
    problem.values = upload.to;
  }
  return problem;
}

/* Innermost first. Lanes may go anywhere, so they go where they keep the index's own order. */
std::vector<const strew_loop *> site_loops(const Layout &layout, Job::Order order) {
  std::vector<const strew_loop *> loops = layout.ordered_loops;
  for (const strew_loop *lane : layout.lane_loops) {
    const auto is_inside = [lane, order](const strew_loop *loop) {
      const bool moves_less = std::abs(loop->index[0]) < std::abs(lane->index[0]);
      return moves_less && (order == Job::kAsInMemory || !loop->ordered);
    };
    loops.insert(std::find_if(loops.begin(), loops.end(), is_inside), lane);
  }
  std::reverse(loops.begin(), loops.end());
  return loops;
}

} // namespace

Job::Job(Call &own_call, strew_problem &given)
    : call(own_call), problem(bring_to_device(own_call, given)), layout(problem) {
  if (any_index_can_fail(problem)) bad_ = call.allocate_word(0);
}

Index Job::term_index(int t) {
  const strew_term &term = problem.terms[t];
  return term.index ? Index(term, bad_) : Index(list_mask(call, term));
}

/* One launch for each term keeps the arguments of every kernel small, whatever the rank. */
Index Job::combine_terms(const std::vector<const strew_loop *> &loops) {
  auto *keys = call.allocate<int64_t>(layout.sites());
  for (int t = 0; t < problem.term_count; t++) {
    AddTerm add = {
        {},     term_index(t), problem.terms[t].stride / layout.keys.step, layout.terms_key_origin,
        t == 0, keys};
    for (const strew_loop *loop : loops) add.nest.wrap(loop->count, {loop->index[t]});
    call.launch(layout.sites(), add);
  }
  note_indices_checked();
  return Index(keys);
}

Sites Job::sites(Order order) {
  const std::vector<const strew_loop *> loops = site_loops(layout, order);
  const bool combined = problem.term_count > 1;
  Sites sites = {};
  sites.count = layout.sites();
  sites.slot_origin = layout.slot_origin;
  sites.key_origin = layout.lanes_key_origin;
  sites.key_stride = 1;
  if (combined) {
    sites.index = combine_terms(loops);
  } else if (problem.term_count == 1) {
    sites.index = term_index(0);
    sites.key_origin += layout.terms_key_origin;
    if (!layout.keys_are_indices) sites.key_stride = problem.terms[0].stride / layout.keys.step;
  }

  int64_t packed_stride = sizeof(int64_t);
  for (const strew_loop *loop : loops) {
    const int64_t key = loop->ordered ? 0 : loop->target / layout.keys.step;
    const int64_t slot = layout.slots_are_sites ? 1 : loop->values / layout.slots.step;
    const int64_t index = combined ? packed_stride : problem.term_count ? loop->index[0] : 0;
    sites.nest.wrap(loop->count, {key, slot, index});
    if (combined) packed_stride *= loop->count;
  }
  return sites;
}

void Job::check_indices(const Sites &sites) {
  if (!bad_ || indices_checked_ || problem.out_is_new) return;
  call.launch(batch_threads(sites.count), ResolveAll{sites});
  note_indices_checked();
}

void Job::offer_to_copy() { copies_ = problem.covers_out && layout.keys_are_indices; }

Target Job::target() const {
  if (!copies_) return {layout.keys, layout.keys, Pattern(), false};
  const strew_view &data = *problem.data;
  if (data.on_host) return {layout.keys, {}, Pattern(data.data, layout.slice.item_bytes), true};
  return {
      layout.keys, {data.data, problem.terms[0].data_stride, layout.keys.count}, Pattern(), true};
}

void Job::throw_if_bad() {
  if (bad_ && call.read(bad_)) throw Failure{STREW_ERROR_INDEX};
  bad_ = nullptr;
}

void Job::start_writing() {
  if (call.site.probe && call.site.probe->dry_run) throw Failure{STREW_DRY_RUN};
  /* Waiting here, not at the end, lets the host run ahead of the longest kernel. */
  if (indices_checked_) throw_if_bad();
  if (problem.positions) {
    platform::set_bytes(call.site, problem.positions, 0xFF, problem.out->count * sizeof(int64_t));
  }
  if (problem.data && !copies_) copy(call, *problem.out, *problem.data);
}

void Job::finish() { throw_if_bad(); }

} // namespace strew
