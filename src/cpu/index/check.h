/* Passes that read a whole index, on threads. */
#ifndef STREW_CPU_INDEX_CHECK_H
#define STREW_CPU_INDEX_CHECK_H

#include "cpu/index/resolve.h"

/* Resolves a whole 1-D operand into `keys`, or only checks it if that is NULL. */
strew_index_status strew_resolve_all(const strew_executor *executor, const strew_term *term,
                                     int64_t *keys);

/* How many bytes strew_check_terms would read. It is 0 if no value can be bad. */
int64_t strew_bytes_to_check(const strew_problem *problem);

/* Whether no value must raise. */
bool strew_check_terms(const strew_executor *executor, const strew_problem *problem);

strew_status strew_cpu_find_bad_index(const strew_env *env, const strew_term *term,
                                      strew_bad_index *bad);
strew_status strew_cpu_index_end(const strew_env *env, const strew_view *index, int64_t *end);

#endif
