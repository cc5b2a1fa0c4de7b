/* Reductions that have no data. Each is scatter_slices, with self excluded, into data that is
 * `fill` everywhere. The calls on graphs share these steps with segment_reduce. */
#ifndef STREW_API_SEGMENTS_H
#define STREW_API_SEGMENTS_H

#include "api/request.h"

/* Fails unless the view has shape (length,). The message ends with `what`. */
strew_status strew_check_line(const char *name, const strew_view *view, int64_t length,
                              const char *what);

/* Gives the data the shape of the values, with `size` groups along the axis. */
strew_status strew_describe_groups(strew_request *request, int axis, int64_t size,
                                   strew_dtype dtype);

/* Reads all the arguments of segment_reduce but `src` and the outputs. */
strew_status strew_describe_segments(strew_request *request, const strew_tensor *index,
                                     int64_t size, int64_t given_axis, strew_reduce reduce,
                                     strew_tallying *tallying);

/* Runs a described min or max, and finds its positions. */
strew_status strew_reduce_and_locate(strew_request *request, const strew_tensor *out,
                                     const strew_tensor *positions);

#endif
