/* Turns indexers into terms, and reports their bad values. */
#ifndef STREW_API_TERMS_H
#define STREW_API_TERMS_H

#include "api/request.h"

/* A term for an integer indexer on an axis of `extent` elements, `stride` bytes apart. */
void strew_index_term(const strew_request *request, const strew_indexer *indexer, int64_t extent,
                      int64_t stride, strew_term *term);

/* A term for a mask. `steps` has an entry for each axis of `target`. Keys count up from the lowest
 * address, which is mask.origin strides below the first element. */
void strew_mask_term(const strew_indexer *indexer, const strew_view *target, int64_t *steps,
                     strew_term *term);

/* Fails if an indexer is a plan whose size is not the length of its axis. */
strew_status strew_check_plans(const strew_request *request);

/* Fails, naming this value. Unless `origin` is NULL, it is added to the value's coordinates. */
strew_status strew_report_bad_index(const strew_term *term, int axis, strew_bad_index bad,
                                    const int64_t *origin);

/* Fails, naming the first such value, if an index holds one that must raise. */
strew_status strew_check_indices(const strew_request *request);
strew_status strew_check_index(const strew_request *request, const strew_indexer *indexer,
                               int64_t extent);

/* Those two leave out the indices whose check is deferred. This queues that check, if there are
 * any, and every later write of the call then depends on it. It is for calls that take more than
 * one `run` of the back end, which would otherwise see to that itself. */
strew_status strew_defer_check(strew_request *request);

#endif
