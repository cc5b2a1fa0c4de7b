/* Lowers a described request to a problem, and has the back end run it. */
#ifndef STREW_API_LOWER_H
#define STREW_API_LOWER_H

#include "api/request.h"

strew_status strew_request_read(strew_request *request, const strew_tensor *out);

strew_status strew_request_write(strew_request *request, const strew_tensor *out, const char *name,
                                 strew_view *values, strew_reduce reduce);

/* The two halves of strew_request_write, for calls that prepare their own outputs. */
strew_status strew_check_updates(const strew_request *request, const char *name,
                                 const strew_view *values, strew_reduce reduce);
strew_status strew_apply_updates(strew_request *request, const strew_view *out, bool out_is_new,
                                 strew_view *values, strew_reduce reduce);

#endif
