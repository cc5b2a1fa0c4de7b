/* A failed call writes nothing, because all that can fail comes before the first write. The
 * strategy has allocated its scratch already, and the indices are checked here. */
#include "cuda/exec/commit.h"

#include "cuda/exec/copy.h"

namespace strew {
namespace {

void reset_positions(Writes &writes, const strew_problem &problem) {
  static const int64_t kNoPosition = -1;
  strew_view positions = {reinterpret_cast<char *>(problem.positions),
                          STREW_INT64,
                          1,
                          false,
                          problem.out->count,
                          {problem.out->count},
                          {sizeof(int64_t)}};
  strew_view none = positions;
  none.data = const_cast<char *>(reinterpret_cast<const char *>(&kNoPosition));
  none.on_host = true;
  none.strides[0] = 0;
  copy(writes, positions, none);
}

} // namespace

void commit(const Device &device, const Job &job, const Entries &entries,
            const Prepared &prepared) {
  const strew_problem &problem = job.problem;
  if (strew_is_dry_run(&device.env)) return;
  Writes start;
  if (problem.data && !prepared.copies_data) copy(start, *problem.out, *problem.data);
  if (problem.positions) reset_positions(start, problem);

  /* A source index is not among the entries, so the strategy must have read it. */
  assert(!problem.source || prepared.has_read_indices);
  const bool has_unread_indices = entries.index.can_fail() && !prepared.has_read_indices;
  /* Nobody sees a new output if the call fails, so its writes can do the checking. Any other call
   * waits here and not at the end, which lets the host run ahead of the longest kernel. */
  const bool checks_last = has_unread_indices && problem.out_is_new;
  if (!checks_last) {
    if (has_unread_indices) read_indices(device, entries);
    job.check.settle(device);
  }

  /* Writes that set the guard cannot obey it, since a block must skip or run as a whole. */
  const uint64_t *guard = checks_last      ? nullptr
                          : prepared.guard ? prepared.guard
                                           : job.check.guard();
  start.launch(device, guard);
  prepared.writes.launch(device, guard);

  if (checks_last) job.check.settle(device);
  job.check.close(device);
}

} // namespace strew
