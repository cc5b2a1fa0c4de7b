/* Makes a case's call on copies of its buffers. */
#ifndef SUPPORT_INVOKE_H
#define SUPPORT_INVOKE_H

#include "support/case.h"

typedef struct outcome {
  strew_status status;
  char message[512];
  bool was_deferred;  /* The call succeeded, and the status came from strew_check. */
  bool wrong_request; /* new_result was asked for another shape, type or device, or too often */
  unsigned char *buffers[MAX_BUFFERS]; /* as the call left them; the caller frees them */
} outcome;

outcome invoke(const test_case *test, strew_context *context, const placement *where);

#endif
