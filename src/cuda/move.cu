#include "cuda/move.h"

namespace strew {
namespace {

using Offsets = Nest<kOperands>::Offsets;

struct Hop {
  char *to;         /* NULL to write nothing */
  const char *from; /* NULL to write the fill */
};

/* A Route says where the strips of each row go, in two steps: `fetch` starts the loads that the
 * answer needs, and `hop` uses them. */
template <class Route, class Strip>
struct Move {
  Route route;
  Strips strips;
  Spread spread;
  Pattern fill;

  STREW_KERNEL void operator()(int64_t thread) const {
    Spread::Place places[kLoadsInFlight];
    typename Route::Fetched fetched[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      places[j] = spread.at(smaller(batch_item(thread, j), spread.count - 1));
      fetched[j] = route.fetch(places[j].row);
    }
    char *to[kLoadsInFlight];
    Strip moved[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      const Hop hop = route.hop(places[j].row, fetched[j], strips.nest.at(places[j].strip));
      to[j] = batch_item(thread, j) < spread.count ? hop.to : nullptr;
      moved[j] = hop.from ? load<Strip>(hop.from) : fill.on_strip<Strip>(places[j].strip);
    }
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      if (to[j]) store(to[j], moved[j]);
    }
  }
};

/* The rows to move, and their stride in the operand that is walked in order. */
struct Rows {
  int64_t count;
  Operand operand;
  int64_t stride;
};

template <class Strip, class Route>
void move_as(const Call &call, const Route &route, const Slice &slice, Rows rows, Pattern fill) {
  const Strips strips = slice.cut(sizeof(Strip));
  const Spread spread = strips.spread(rows.count, rows.operand, rows.stride);
  call.launch(batch_threads(spread.count), Move<Route, Strip>{route, strips, spread, fill});
}

template <class Route>
void move(const Call &call, const Route &route, const Slice &slice, Rows rows, Pattern fill) {
  switch (slice.widest_strip()) {
    case 1:
      return move_as<Unit<1>>(call, route, slice, rows, fill);
    case 2:
      return move_as<Unit<2>>(call, route, slice, rows, fill);
    case 4:
      return move_as<Unit<4>>(call, route, slice, rows, fill);
    case 8:
      return move_as<Unit<8>>(call, route, slice, rows, fill);
    default:
      return move_as<Unit<16>>(call, route, slice, rows, fill);
  }
}

struct CopyRoute {
  char *to;
  const char *from;

  struct Fetched {};

  STREW_KERNEL Fetched fetch(int64_t /*row*/) const { return {}; }

  STREW_KERNEL Hop hop(int64_t /*row*/, Fetched /*nothing*/, const Offsets &at) const {
    return {to + at.of[kTable], from ? from + at.of[kValues] : nullptr};
  }
};

/* A row is a site. */
struct SiteRoute {
  enum Kind { kGather, kAssign, kFill };

  Sites sites;
  Numbering cells;
  Numbering values;
  Kind kind;

  using Fetched = Sites::Fetched;

  STREW_KERNEL Fetched fetch(int64_t site) const { return sites.fetch(site); }

  STREW_KERNEL Hop hop(int64_t /*row*/, const Fetched &site, const Offsets &at) const {
    const int64_t key = sites.key(site);
    char *cell = key < 0 ? nullptr : cells[key] + at.of[kTable];
    char *value = values[site.slot] + at.of[kValues];
    if (kind == kGather) return {value, cell};
    return {cell, kind == kAssign ? value : nullptr};
  }
};

void move_sites(const Job &job, const Sites &sites, SiteRoute::Kind kind, const void *fill) {
  const Layout &layout = job.layout;
  move(job.call, SiteRoute{sites, layout.keys, layout.slots, kind}, layout.slice,
       {sites.count, kValues, layout.slots.step}, Pattern(fill, layout.slice.item_bytes));
}

void run_sites(Job &job, SiteRoute::Kind kind) {
  const Sites sites = job.sites();
  job.check_indices(sites);
  job.start_writing();
  move_sites(job, sites, kind, job.problem.fill);
}

/* What becomes of a key that nothing hits. */
STREW_KERNEL Hop miss(const Target &target, int64_t key, const Offsets &at) {
  if (!target.copies) return {nullptr, nullptr};
  return {target.cells[key] + at.of[kTable],
          target.initial.first ? target.initial[key] + at.of[kInitial] : nullptr};
}

/* Each key's last site plus one. The last sites go first, so most others need no atomic. */
struct Elect {
  Sites sites;
  Words winners;

  STREW_KERNEL void operator()(int64_t thread) const {
    const int64_t ballot = sites.count - thread;
    const int64_t key = sites.key(sites.fetch(ballot - 1));
    if (key < 0 || winners[key] > ballot) return;
    if (winners.wide) {
      platform::atomic_max(static_cast<int64_t *>(winners.data) + key, ballot);
    } else {
      platform::atomic_max(static_cast<uint32_t *>(winners.data) + key,
                           static_cast<uint32_t>(ballot));
    }
  }
};

/* A row is a key. */
struct WinnerRoute {
  Sites sites;
  Words winners;
  Target target;
  Numbering values;

  using Fetched = int64_t;

  STREW_KERNEL Fetched fetch(int64_t key) const { return winners[key]; }

  STREW_KERNEL Hop hop(int64_t key, int64_t winner, const Offsets &at) const {
    if (winner == 0) return miss(target, key, at);
    return {target.cells[key] + at.of[kTable], values[sites.slot(winner - 1)] + at.of[kValues]};
  }
};

/* A row is a group. */
struct GroupRoute {
  Groups groups;
  Target target;
  Numbering values;

  using Fetched = Groups::Span;

  STREW_KERNEL Fetched fetch(int64_t group) const { return groups.span(group); }

  STREW_KERNEL Hop hop(int64_t group, Groups::Span span, const Offsets &at) const {
    if (span.is_empty()) return miss(target, group, at);
    return {target.cells[groups.key(group, span)] + at.of[kTable],
            values[groups.slot(span.end - 1)] + at.of[kValues]};
  }
};

} // namespace

void copy(const Call &call, const strew_view &to, const strew_view &from) {
  Slice slice;
  slice.item_bytes = strew_dtype_bytes(to.dtype);
  for (int d = 0; d < to.rank; d++) {
    slice.axes.push_back({to.shape[d], {to.strides[d], from.strides[d], to.strides[d]}});
  }
  slice.simplify();
  slice.is_pattern[kValues] = from.on_host;
  const CopyRoute route = {to.data, from.on_host ? nullptr : from.data};
  slice.address_bits =
      reinterpret_cast<uintptr_t>(route.to) | reinterpret_cast<uintptr_t>(route.from);
  move(call, route, slice, {1, kTable, 0},
       from.on_host ? Pattern(from.data, slice.item_bytes) : Pattern{});
}

void run_gather(Job &job) { run_sites(job, SiteRoute::kGather); }

void run_direct(Job &job) { run_sites(job, SiteRoute::kAssign); }

void fill_sites(const Job &job, const Sites &sites, const void *element) {
  move_sites(job, sites, SiteRoute::kFill, element);
}

void run_winner(Job &job) {
  const Numbering &keys = job.layout.keys;
  const Sites sites = job.sites();
  const Words winners = job.call.allocate_words(keys.count, sites.count);
  platform::set_bytes(job.call.site, winners.data, 0, keys.count * winners.word_bytes());
  job.call.launch(sites.count, Elect{sites, winners});
  job.note_indices_checked();
  job.offer_to_copy();
  job.start_writing();
  const Target target = job.target();
  move(job.call, WinnerRoute{sites, winners, target, job.layout.slots}, job.slice(),
       {keys.count, kTable, keys.step}, target.fill);
}

void assign_last_of_each(Job &job, const Groups &groups) {
  job.start_writing();
  const Target target = job.target();
  move(job.call, GroupRoute{groups, target, job.layout.slots}, job.slice(),
       {groups.count, kTable, target.cells.step}, target.fill);
}

} // namespace strew
