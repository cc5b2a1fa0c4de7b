/* Assignment in which an atomic max finds each key's last entry, and only that one is written. */
#include "cuda/kernels/move.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

/* Leaves the number of each key's last entry plus one, so that 0 can mean none. The first threads
 * take the last entries, so that most of the others need no atomic. */
struct FindWinners {
  Entries entries;
  Words winners;

  STREW_KERNEL void operator()(int64_t thread) const {
    const int64_t entry = entries.count - 1 - thread;
    const int64_t key = entries.key(entries.fetch(entry));
    if (key < 0 || winners[key] > entry) return;
    if (winners.wide) {
      platform::atomic_max(static_cast<int64_t *>(winners.data) + key, entry + 1);
    } else {
      platform::atomic_max(static_cast<uint32_t *>(winners.data) + key,
                           static_cast<uint32_t>(entry + 1));
    }
  }
};

/* A row is a key. */
struct WinnerRoute {
  Entries entries;
  Words winners;
  Target target;
  Numbering values;

  using Fetched = int64_t;

  STREW_KERNEL Fetched fetch(int64_t key) const { return winners[key]; }

  STREW_KERNEL Transfer transfer(int64_t key, int64_t winner, const SliceOffsets &at) const {
    if (winner == 0) return keep_data(target, key, at);
    return {target.cells[key] + at.of[kTarget], values[entries.slot(winner - 1)] + at.of[kValues]};
  }
};

/* A row is an entry, which is better if those are fewer than the keys. */
struct WinningEntryRoute {
  Entries entries;
  Words winners;
  Numbering cells;
  Numbering values;

  using Fetched = Entries::Fetched;

  STREW_KERNEL Fetched fetch(int64_t entry) const { return entries.fetch(entry); }

  STREW_KERNEL Transfer transfer(int64_t row, const Fetched &entry, const SliceOffsets &at) const {
    const int64_t key = entries.key(entry);
    const bool wins = key >= 0 && winners[key] == row + 1;
    /* The value is read even for a loser, so that its load need not wait for the winner's. */
    return {wins ? cells[key] + at.of[kTarget] : nullptr, values[entry.slot] + at.of[kValues]};
  }
};

/* The scratch has a word for each key, and must stay in proportion to the updates. */
bool can_run_winner(const Job &job) {
  return only_copies(job.problem) &&
         strew_divide_up(job.layout.keys.count, kDenseWinnersPerEntry) <= job.layout.entries();
}

Prepared prepare_winner(Device &device, const Job &job, const Entries &entries) {
  const Numbering &keys = job.layout.keys;
  const Words winners = device.allocate_words(keys.count, entries.count);
  platform::set_bytes(device.env, winners.data, 0, keys.count * winners.word_bytes());
  device.launch(entries.count, FindWinners{entries, winners});

  const Target target = job.target(/*visits_every_key=*/true);
  Prepared prepared;
  prepared.has_read_indices = true;
  if (!target.copies_data && entries.count < keys.count) {
    const Layout &layout = job.layout;
    move(prepared.writes, WinningEntryRoute{entries, winners, keys, layout.slots}, layout.slice,
         {entries.count, kValues, layout.slots.unit}, Pattern{});
    return prepared;
  }
  prepared.copies_data = target.copies_data;
  move(prepared.writes, WinnerRoute{entries, winners, target, job.layout.slots},
       job.slice_of(target), {keys.count, kTarget, keys.unit}, target.fill);
  return prepared;
}

} // namespace

const Strategy kWinner = {"winner", can_run_winner, prepare_winner};

} // namespace strew
