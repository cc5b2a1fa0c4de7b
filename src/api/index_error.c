#include "api/index_error.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/error.h"

static strew_text position_text(const strew_index_error *error) {
  if (error->rank > 1) return strew_shape_text(error->rank, error->coordinates);
  strew_text text;
  (void)snprintf(text.chars, sizeof text.chars, "%" PRId64,
                 error->rank ? error->coordinates[0] : 0);
  return text;
}

strew_status strew_report_index_error(const strew_index_error *error) {
  bool negative = error->is_signed && (int64_t)error->bits < 0;
  return strew_fail(
      STREW_ERROR_INDEX,
      "index %s%" PRIu64 " at position %s is out of range for axis %d of length %" PRId64 "%s",
      negative ? "-" : "", negative ? 0 - error->bits : error->bits, position_text(error).chars,
      error->axis, error->extent,
      negative && !error->allow_negative ? " (negative indices are not allowed here)" : "");
}

strew_status strew_report_recorded_error(const strew_env *env,
                                         strew_status (*take)(const strew_env *env,
                                                              strew_index_error *error)) {
  strew_index_error error;
  strew_status status = take(env, &error);
  return status == STREW_ERROR_INDEX ? strew_report_index_error(&error) : status;
}
