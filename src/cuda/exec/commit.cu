/* A failed call writes nothing, because all that can fail comes before the first write. The
 * strategy has allocated its scratch already, and the indices are checked here. */
#include "cuda/exec/commit.h"

#include "cuda/exec/copy.h"

namespace strew {
namespace {

void throw_if_bad_index(const Device &device, const Job &job) {
  if (job.bad_index && device.read(job.bad_index)) throw Failure{STREW_ERROR_INDEX};
}

} // namespace

void commit(const Device &device, const Job &job, const Entries &entries,
            const Prepared &prepared) {
  const strew_problem &problem = job.problem;
  if (strew_is_dry_run(&device.env)) return;
  Writes data_copy;
  if (problem.data && !prepared.copies_data) copy(data_copy, *problem.out, *problem.data);

  /* A source index is not among the entries, so the strategy must have read it. */
  assert(!problem.source || prepared.has_read_indices);
  const bool has_unread_indices = entries.index.can_fail() && !prepared.has_read_indices;
  /* Nobody sees a new output if the call fails, so its writes can do the checking. Any other call
   * waits here and not at the end, which lets the host run ahead of the longest kernel. */
  const bool checks_last = has_unread_indices && problem.out_is_new;
  if (!checks_last) {
    if (has_unread_indices) read_indices(device, entries);
    throw_if_bad_index(device, job);
  }

  if (problem.positions) {
    platform::set_bytes(device.env, problem.positions, 0xFF, problem.out->count * sizeof(int64_t));
  }
  data_copy.launch(device);
  prepared.writes.launch(device);

  if (checks_last) throw_if_bad_index(device, job);
}

} // namespace strew
