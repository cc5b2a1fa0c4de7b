/* Reduces into a byte-swapped array in place, at a cost that follows the updates. */
#ifndef STREW_API_SWAPPED_CELLS_H
#define STREW_API_SWAPPED_CELLS_H

#include "api/request.h"

/* Whether that is quicker than swapping the whole array. */
bool strew_has_few_updates(const strew_request *request, const strew_view *out);

/* No other input may overlap `out`, which is the request's data. */
strew_status strew_reduce_into_swapped_cells(strew_request *request, const strew_view *out);

#endif
