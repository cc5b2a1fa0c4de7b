/* Keeps an output apart from the inputs that it overlaps, as if the caller had copied them. */
#ifndef STREW_API_OVERLAP_H
#define STREW_API_OVERLAP_H

#include "api/request.h"

/* Whether a copy of `out` has fewer elements than a copy of `input`. */
bool strew_is_smaller_copy(const strew_view *out, const strew_view *input);

/* These move each input that overlaps `out` to scratch memory. */

strew_status strew_separate_from_gather(strew_request *request, const strew_view *out);

/* This separates the inputs from the request's positions too. */
strew_status strew_separate_from_scatter(strew_request *request, const strew_view *out,
                                         bool in_place);

/* Without a source, each result replaces only its own value, so `out` may be the values. */
strew_status strew_separate_from_edges(strew_request *request, const strew_view *out);

#endif
