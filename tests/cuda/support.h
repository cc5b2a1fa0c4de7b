/* What the tests of the CUDA back end share. */
#ifndef TESTS_CUDA_SUPPORT_H
#define TESTS_CUDA_SUPPORT_H

#include "api/frontend.h"
#include "device.h"
#include "harness.h"
#include "support/case.h"

placement on_device(void);

/* A context whose device allocator counts, and can be made to fail. */
typedef struct lender {
  strew_context *context;
  int64_t allocations;
  int64_t failing_allocation; /* counted from 1; 0 for none */
  size_t live_bytes;
} lender;

void lender_open(lender *loans);
void lender_close(lender *loans);

/* A copy on the device of a C-contiguous tensor. Free its data with device_free. */
strew_tensor to_device(strew_tensor host);
size_t tensor_bytes(strew_tensor tensor);

/* Whether a C-contiguous tensor on the device has these bytes. */
bool holds(strew_tensor tensor, const void *expected);

#endif
