#include "cuda/group/bin_sort.h"

#include "cuda/group/bins.h"

namespace strew {
namespace {

struct SlotFeed {
  using Payload = uint32_t;

  struct Fetched {
    Entries::Fetched entry;
    uint64_t filter;
    uint32_t payload;
  };

  GroupRequest request;
  uint32_t dropped_key;

  STREW_KERNEL Fetched fetch(int64_t i) const {
    const Entries::Fetched entry = request.entries.fetch(i);
    return {entry, request.filter.fetch(i), static_cast<uint32_t>(entry.slot)};
  }

  STREW_KERNEL int64_t key(const Fetched &fetched) const {
    return request.key(fetched.entry, fetched.filter);
  }
};

struct SortedPairs {
  uint32_t *keys;
  uint32_t *slots;
};

/* A radix sort of each bin on the bits that are left, from the lowest digit up. */
struct FinishBins {
  static constexpr int kThreads = kBinThreads;
  static constexpr int kBlocksAtOnce = 2;

  struct Shared {
    BinThreads::Ranking ranking;
    BinReader<uint32_t>::Shared reader;
    uint32_t next[kThreads]; /* The next pair with each digit goes here. */
    uint64_t word;
  };

  /* The part of the sorted updates that one bin fills. */
  struct Part {
    uint32_t begin;
    uint32_t count;
  };

  Bins<uint32_t> bins;
  Groups groups;
  SortedPairs pairs[2]; /* The last pass writes the first. */
  int passes;
  int digit_bits;
  uint64_t *guard;
  Verdict verdict;

  STREW_KERNEL void operator()(BinThreads block, Shared &shared) const {
    if (guard && block.number == block.count - 1) {
      const bool is_bad = bins.any_drops(block);
      block.prepare([&](int thread) {
        if (thread == 0) *guard = is_bad;
      });
      if (is_bad) verdict.deliver(block, shared.word);
      return;
    }
    const Part part = find_part(block);
    for (int pass = 0; pass < passes; pass++) sort_by_digit(block, shared, part, pass);
    if (!groups.dense && part.count > 0) list_groups(block, shared, part);
  }

  STREW_KERNEL Part find_part(BinThreads block) const {
    BinThreads::Each<uint32_t> begins;
    BinThreads::Each<uint32_t> ends;
    block.prepare([&](int chunk) {
      begins[chunk] = chunk < bins.chunks ? bins.row(chunk)[block.number] : 0;
      ends[chunk] = chunk < bins.chunks ? bins.row(chunk)[block.number + 1] : 0;
    });
    const uint32_t begin = block.scan(begins);
    return {begin, block.scan(ends) - begin};
  }

  STREW_KERNEL uint32_t digit_of(uint32_t key, int pass) const {
    if (key == kNoKey) return kNoDigit;
    return (key & ((1U << bins.shift) - 1)) >> (pass * digit_bits) & ((1U << digit_bits) - 1);
  }

  /* The first pass reads the bin, and each later one what the pass before it wrote. */
  template <class Visit>
  STREW_KERNEL void for_each_batch(BinThreads block, Shared &shared, Part part, int pass,
                                   Visit visit) const {
    const SortedPairs &from = pairs[(passes - pass) & 1];
    BinReader<uint32_t> reader(bins, static_cast<int>(block.number));
    Batch<uint32_t> batch;
    for (uint32_t done = 0; done < part.count; done += batch.count) {
      if (pass == 0) {
        reader.read(block, shared.reader, batch);
      } else {
        batch.count = static_cast<int>(at_most(part.count - done, kBatchItems));
        block.prepare([&](int thread) {
          batch.for_each(thread, [&](int j, int item) {
            batch.keys[thread][j] =
                item < batch.count ? from.keys[part.begin + done + item] : kNoKey;
            if (item < batch.count)
              batch.payloads[thread][j] = from.slots[part.begin + done + item];
          });
        });
      }
      visit(batch);
    }
  }

  /* Leaves in `next` where each digit starts. */
  STREW_KERNEL void count_digits(BinThreads block, Shared &shared, Part part, int pass) const {
    block.run([&](int digit) { shared.next[digit] = 0; });
    for_each_batch(block, shared, part, pass, [&](Batch<uint32_t> &batch) {
      block.run([&](int thread) {
        batch.for_each(thread, [&](int j, int item) {
          if (item < batch.count)
            platform::atomic_add(&shared.next[digit_of(batch.keys[thread][j], pass)], 1U);
        });
      });
    });
    BinThreads::Each<uint32_t> starts;
    block.prepare([&](int digit) { starts[digit] = shared.next[digit]; });
    block.scan(starts);
    block.run([&](int digit) { shared.next[digit] = part.begin + starts[digit]; });
  }

  STREW_KERNEL void sort_by_digit(BinThreads block, Shared &shared, Part part, int pass) const {
    const SortedPairs &to = pairs[(passes - 1 - pass) & 1];
    const uint16_t *starts = shared.ranking.starts;
    /* The ranking of a lone batch has the counts already. */
    const bool is_lone = part.count > 0 && part.count <= kBatchItems;
    if (!is_lone) {
      count_digits(block, shared, part, pass);
      block.prepare([&](int digit) { set_start(block, digit, shared.next[digit]); });
    }
    for_each_batch(block, shared, part, pass, [&](Batch<uint32_t> &batch) {
      BinThreads::Each<uint32_t[kBatchEach]> places;
      block.prepare([&](int thread) {
        batch.for_each(thread, [&](int j, int /*item*/) {
          places[thread][j] = digit_of(batch.keys[thread][j], pass);
        });
      });
      block.rank(shared.ranking, places, batch.each(), digit_bits);
      block.run([&](int thread) {
        if (is_lone) set_start(block, thread, part.begin + starts[thread]);
        batch.for_each(thread, [&](int j, int item) {
          if (item >= batch.count) return;
          const uint32_t digit = digit_of(batch.keys[thread][j], pass);
          const uint32_t place =
              places[thread][j] + (is_lone ? part.begin : shared.next[digit] - starts[digit]);
          to.keys[place] = batch.keys[thread][j];
          to.slots[place] = batch.payloads[thread][j];
        });
      });
      if (!is_lone)
        block.run([&](int digit) { shared.next[digit] += starts[digit + 1] - starts[digit]; });
    });
  }

  /* Dense groups are sorted in one pass, so each digit is a group. */
  STREW_KERNEL void set_start(BinThreads block, int digit, uint32_t start) const {
    const int64_t key = (block.number << bins.shift) + digit;
    if (groups.dense && digit < 1 << bins.shift && key <= groups.key_count)
      groups.starts.set(key, start);
  }

  /* A bin numbers its groups from its first update, and fills up with empty ones. */
  STREW_KERNEL void list_groups(BinThreads block, Shared &shared, Part part) const {
    const uint32_t *keys = pairs[0].keys;
    const uint32_t end = part.begin + part.count;
    const uint32_t each = (part.count + kThreads - 1) / kThreads;
    const auto for_own = [&](int thread, auto visit) {
      const uint32_t first = part.begin + thread * each;
      for (uint32_t i = first; i < first + each && i < end; i++) {
        visit(i, i == part.begin || keys[i] != keys[i - 1], keys[i] == groups.key_count);
      }
    };
    BinThreads::Each<uint32_t> heads;
    block.run([&](int thread) {
      heads[thread] = 0;
      for_own(thread, [&](uint32_t i, bool is_head, bool is_dropped) {
        heads[thread] += is_head && !is_dropped;
        if (is_dropped ? is_head : i + 1 == end) shared.word = i + !is_dropped;
      });
    });
    const uint32_t last = part.begin + block.scan(heads);
    block.prepare([&](int thread) {
      uint32_t rank = part.begin + heads[thread];
      for_own(thread, [&](uint32_t i, bool is_head, bool is_dropped) {
        if (is_head && !is_dropped) groups.starts.set(rank++, i);
        groups.ranks.set(i + 1, rank);
      });
      for (uint32_t group = last + thread; group < end + (end == groups.updates);
           group += kThreads) {
        groups.starts.set(group, static_cast<int64_t>(shared.word));
      }
    });
  }
};

/* One more key stands for the dropped updates, and ends the last dense group. */
int bits_of_keys(const GroupRequest &request) { return strew_bits_for(request.key_count + 1); }

} // namespace

bool suits_bin_sort(const Thresholds &thresholds, const GroupRequest &request) {
  /* A block has a thread for each chunk. */
  return request.entries.count <=
             std::min<int64_t>(thresholds.most_bin_sorted, kBinThreads * kBatchItems) &&
         std::max(request.key_count, request.slot_count) < thresholds.narrow_words &&
         (!request.dense || bits_of_keys(request) <= 2 * kMostBinBits);
}

Groups bin_sort(Device &device, const GroupRequest &request, const Verdict *verdict,
                const uint64_t **guard) {
  const int64_t updates = request.entries.count;
  const int key_bits = bits_of_keys(request);
  const int passes = std::max((key_bits - 1) / kMostBinBits, 1);
  const int wanted_bits = strew_bits_for(strew_divide_up(updates, device.thresholds.bin_entries));
  const int bits =
      std::min({std::max(wanted_bits, key_bits - passes * kMostBinBits), key_bits, kMostBinBits});
  const int shift = key_bits - bits;

  FinishBins finish = {};
  Groups &groups = finish.groups;
  groups.updates = groups.longest = updates;
  groups.key_count = request.key_count;
  groups.dense = request.dense;
  groups.count = request.dense ? request.key_count : updates;
  if (!request.outlives_call) {
    const int64_t arrays = (passes > 1 ? 4 : 2) + !request.dense;
    device.reserve(bin_bytes(updates, 4, bits) + 4 * (arrays * updates + groups.count + 4), 10);
  }
  const auto allocate = [&](int64_t count) {
    return Words{device.allocate<uint32_t>(count), false};
  };
  groups.keys = allocate(updates);
  groups.slots = allocate(updates);
  groups.starts = allocate(groups.count + 1);
  if (!request.dense) groups.ranks = allocate(updates + 1);
  finish.pairs[0] = {static_cast<uint32_t *>(groups.keys.data),
                     static_cast<uint32_t *>(groups.slots.data)};
  if (passes > 1)
    finish.pairs[1] = {device.allocate<uint32_t>(updates), device.allocate<uint32_t>(updates)};
  finish.passes = passes;
  finish.digit_bits = static_cast<int>(strew_divide_up(shift, passes));
  if (verdict) {
    *guard = finish.guard = device.allocate<uint64_t>(1);
    finish.verdict = *verdict;
  }
  finish.bins = fill_bins(device, SlotFeed{request, static_cast<uint32_t>(request.dropped_key())},
                          updates, shift, bits);
  device.launch_blocks({(request.key_count >> shift) + 1 + (verdict != nullptr)}, finish);
  return groups;
}

} // namespace strew
