/* The message about a bad index, whether a call found it or a device recorded it. */
#ifndef STREW_API_INDEX_ERROR_H
#define STREW_API_INDEX_ERROR_H

#include "core/backend.h"

/* Sets the message, and returns STREW_ERROR_INDEX. */
strew_status strew_report_index_error(const strew_index_error *error);

/* Fails with the error that `take` hands over, if it has one. */
strew_status strew_report_recorded_error(const strew_env *env,
                                         strew_status (*take)(const strew_env *env,
                                                              strew_index_error *error));

#endif
