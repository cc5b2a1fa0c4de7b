/* Turns failures into the runtime's statuses. */
#include <stdio.h>

#include "operator.h"

OrtStatus *failure(OrtErrorCode code, const char *message) {
  char text[1024];
  snprintf(text, sizeof text, "strew: %s", message);
  return ort->CreateStatus(code, text);
}

OrtStatus *from_strew(strew_status status) {
  if (status == STREW_OK) return NULL;
  return failure(status == STREW_ERROR_MEMORY ? ORT_FAIL : ORT_INVALID_ARGUMENT,
                 strew_error_message());
}
