/* Turns the values of one index operand into positions along its axis. */
#ifndef STREW_CPU_INDEX_RESOLVE_H
#define STREW_CPU_INDEX_RESOLVE_H

#include "cpu/exec/executor.h"

/* These go from best to worst. */
typedef enum strew_index_status {
  STREW_ALL_IN_RANGE, /* Every value was in [0, extent) as it stood. */
  STREW_ALL_RESOLVED, /* Every value has a position. */
  STREW_SOME_DROPPED  /* Under "raise", that is an error. */
} strew_index_status;

/* Whether kernels can take these values as keys, where they are. */
static inline bool strew_is_key_list(const strew_term *term, const char *index,
                                     strew_offsets offsets) {
  return offsets.stride == sizeof(int64_t) && !offsets.list &&
         strew_dtype_bytes(term->dtype) == sizeof(int64_t) &&
         (uintptr_t)index % sizeof(int64_t) == 0;
}

/* Resolves `count` values. Sets *keys to `buffer`, or to the index itself if that will do. */
strew_index_status strew_resolve(const strew_executor *executor, const strew_term *term,
                                 const char *index, strew_offsets offsets, int64_t count,
                                 int64_t *buffer, const int64_t **keys);

#endif
