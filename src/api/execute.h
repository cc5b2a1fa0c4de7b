/* Lowers a request and has the back end run it. No input may overlap the output, except for the
 * data of a call in place. */
#ifndef STREW_API_EXECUTE_H
#define STREW_API_EXECUTE_H

#include "api/request.h"

strew_status strew_execute_gather(strew_request *request, const strew_view *out, bool out_is_new);
strew_status strew_execute_scatter(strew_request *request, const strew_view *out, bool out_is_new,
                                   bool in_place);
strew_status strew_execute_edges(strew_request *request, const strew_view *out,
                                 const strew_edge_problem *problem);

/* After strew_defer_check, gives a new result the zero bits that it keeps if an index is bad. */
strew_status strew_clear_if_deferring(const strew_call *call, const strew_view *result);

#endif
