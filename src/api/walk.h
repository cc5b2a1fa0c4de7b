/* Visits a scatter's updates one at a time. This is for the few steps that must know which cells
 * and values a call uses, and is much slower than a back end. */
#ifndef STREW_API_WALK_H
#define STREW_API_WALK_H

#include "api/request.h"

typedef void strew_visit_fn(void *user, char *cell, const char *value);

/* The call is on the CPU, and the cells are in `out`, which has the data's shape. The visits come
 * in no fixed order. An update whose index is dropped or bad gets none. */
strew_status strew_walk_updates(const strew_request *request, const strew_view *out,
                                strew_visit_fn *visit, void *user);

#endif
