/* Turns indexers into terms, and reports their bad values. */
#ifndef STREW_API_TERMS_H
#define STREW_API_TERMS_H

#include "api/request.h"

/* A term for an integer indexer on an axis of `extent` elements, `stride` bytes apart. */
strew_status strew_index_term(const strew_request *request, const strew_indexer *indexer,
                              int64_t extent, int64_t stride, strew_term *term);

/* A term for a mask. `steps` has an entry for each axis of `table`. Keys count up from the lowest
 * address, which is mask.origin strides below the first element. */
void strew_mask_term(const strew_indexer *indexer, const strew_view *table, int64_t *steps,
                     strew_term *term);

/* STREW_ERROR_INDEX, with its message, if one of the terms holds a value that must raise. */
strew_status strew_check_terms(strew_request *request, const strew_indexer *indexers,
                               const strew_term *terms, int count);

#endif
