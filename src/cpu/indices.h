/* Reads and checks the values of single index operands. */
#ifndef STREW_CPU_INDICES_H
#define STREW_CPU_INDICES_H

#include "cpu/crew.h"

typedef enum strew_findings {
  STREW_ALL_PLAIN,    /* every value was in [0, extent) as it stood */
  STREW_ALL_RESOLVED, /* every value has a position */
  STREW_SOME_DROPPED  /* under "raise", that is an error */
} strew_findings;

/* Whether kernels can take these values as keys, where they are. */
static inline bool strew_is_key_list(const strew_term *term, const char *index, int64_t stride) {
  return strew_dtype_bytes(term->dtype) == sizeof(int64_t) && stride == sizeof(int64_t) &&
         (uintptr_t)index % sizeof(int64_t) == 0;
}

/* Resolves `count` values. Sets *keys to `buffer`, or to the index itself if that will do. */
strew_findings strew_resolve(const strew_crew *crew, const strew_term *term, const char *index,
                             int64_t stride, int64_t count, int64_t *buffer, const int64_t **keys);

/* Resolves a whole 1-D operand into `keys`, on threads. */
strew_findings strew_resolve_all(const strew_crew *crew, const strew_term *term, int64_t *keys);

/* Whether no value must raise. Marks the terms that it finds plain as checked. */
bool strew_cpu_check_indices(const strew_crew *crew, strew_problem *problem);

strew_status strew_cpu_find_bad_index(const strew_env *site, const strew_term *term,
                                      strew_bad_index *bad);
strew_status strew_cpu_index_end(const strew_env *site, const strew_view *index, int64_t *end);

#endif
