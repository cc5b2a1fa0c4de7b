/* Tells a kernel the key and the slot of each entry. exec/layout.h defines those words. */
#ifndef STREW_CUDA_INDEX_ENTRIES_H
#define STREW_CUDA_INDEX_ENTRIES_H

#include "cuda/exec/job.h"
#include "cuda/index/reader.h"

namespace strew {

struct Entries {
  enum { kKey, kSlot, kIndex };

  Nest<3> nest;
  Index index;
  int64_t key_origin;
  int64_t key_stride; /* Each unit of the resolved index adds this to the key. */
  int64_t slot_origin;
  int64_t count;

  /* An entry whose index may still be on its way from memory. */
  struct Fetched {
    int64_t lane_key;
    int64_t slot;
    uint64_t index;
  };

  STREW_KERNEL Fetched fetch(int64_t entry) const {
    assert(entry >= 0 && entry < count);
    const Nest<3>::Offsets at = nest.at(entry);
    return {key_origin + at.of[kKey], slot_origin + at.of[kSlot], index.fetch(at.of[kIndex])};
  }

  /* Returns -1 if the entry is dropped. */
  STREW_KERNEL int64_t key(const Fetched &entry) const {
    const int64_t position = index.resolve(entry.index);
    return position < 0 ? -1 : entry.lane_key + position * key_stride;
  }

  STREW_KERNEL int64_t slot(int64_t entry) const { return slot_origin + nest.at(entry).of[kSlot]; }
};

/* Both keep the entries of each lane in their order. */
enum class EntryOrder { kAsInMemory, kLanesInnermost };

/* Lanes that each have consecutive entries, in kAsInMemory order, and their own range of keys. */
struct OuterLanes {
  int64_t count;
  int64_t keys; /* This is the length of each range. */
};

OuterLanes outer_lanes(const Layout &layout);

/* A mask, or several terms, are first turned into a list of keys in scratch. */
Entries list_entries(Device &device, const Job &job, EntryOrder order);

/* Resolves every index, only so that a bad one sets the word of the job's check. */
void read_indices(const Device &device, const Entries &entries);

} // namespace strew

#endif
