/* Reads the reductions and options that only segment_reduce has. */
#ifndef STREW_API_STATISTICS_H
#define STREW_API_STATISTICS_H

#include "api/request.h"

/* Checks them against the values, sets the request's reduction and finds the result's type. If the
 * call cannot be a plain scatter, the request gets `tallying`, which must outlive it. */
strew_status strew_set_statistic(strew_request *request, strew_reduce reduce,
                                 strew_tallying *tallying, strew_dtype *result_dtype);

#endif
