/* Runs a described request: prepares its output, and makes the copies that overlap, conversion and
 * byte order call for. Where either an input or the result could be copied, the smaller one is. */
#ifndef STREW_API_RUN_H
#define STREW_API_RUN_H

#include "api/request.h"

strew_status strew_request_read(strew_request *request, const strew_tensor *out);

/* The request must have had its updates set. */
strew_status strew_request_write(strew_request *request, const strew_tensor *out);

/* The same, for calls that prepare their own outputs. */
strew_status strew_request_write_to(strew_request *request, const strew_view *out, bool out_is_new);

/* Sets the centres of the request's tallying, for a result like `out`. */
strew_status strew_find_centres(strew_request *request, const strew_view *out, bool out_is_new);

/* For a result that has the shape of the space. `map` gets native, separate operands. */
strew_status strew_request_map(strew_request *request, const strew_tensor *out, strew_run_fn *map);

#endif
