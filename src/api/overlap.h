/* Moves inputs that overlap an output to scratch memory, as if the caller had copied them. */
#ifndef STREW_API_OVERLAP_H
#define STREW_API_OVERLAP_H

#include "api/request.h"

strew_status strew_separate_from_gather(strew_request *request, const strew_view *out);

/* This separates the inputs from the request's positions too. */
strew_status strew_separate_from_scatter(strew_request *request, const strew_view *out,
                                         bool in_place);

#endif
