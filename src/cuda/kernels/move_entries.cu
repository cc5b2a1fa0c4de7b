#include "cuda/kernels/move_entries.h"

#include "cuda/kernels/move.h"

namespace strew {
namespace {

/* A row is an entry. The three uses are told apart at run time, so that they share their kernels.
 */
struct EntryRoute {
  Entries entries;
  Numbering cells;
  Numbering values;
  bool gathers;
  bool fills;

  using Fetched = Entries::Fetched;

  STREW_KERNEL Fetched fetch(int64_t entry) const { return entries.fetch(entry); }

  STREW_KERNEL Transfer transfer(int64_t /*row*/, const Fetched &entry,
                                 const SliceOffsets &at) const {
    const int64_t key = entries.key(entry);
    char *cell = key < 0 ? nullptr : cells[key] + at.of[kTarget];
    char *value = values[entry.slot] + at.of[kValues];
    if (gathers) return {value, cell};
    return {cell, fills ? nullptr : value};
  }
};

void move_entries(Writes &writes, const Job &job, const Entries &entries, const void *fill) {
  const Layout &layout = job.layout;
  const EntryRoute route = {entries, layout.keys, layout.slots, job.problem.gathers,
                            fill != nullptr};
  move(writes, route, layout.slice, {entries.count, kValues, layout.slots.unit},
       fill ? Pattern(fill, layout.slice.element_bytes) : Pattern{});
}

} // namespace

void gather_entries(Writes &writes, const Job &job, const Entries &entries) {
  assert(job.problem.gathers);
  move_entries(writes, job, entries, job.problem.fill);
}

void store_entries(Writes &writes, const Job &job, const Entries &entries) {
  assert(!job.problem.gathers);
  move_entries(writes, job, entries, nullptr);
}

void fill_entries(Writes &writes, const Job &job, const Entries &entries, const void *element) {
  assert(!job.problem.gathers && element);
  move_entries(writes, job, entries, element);
}

} // namespace strew
