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

#endif
