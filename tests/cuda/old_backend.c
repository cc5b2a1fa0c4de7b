/* A back end from another release, of which the loader may read nothing but the version. */
#include "core/cuda_entry.h"

__attribute__((visibility("default")))
const strew_cuda_entry strew_cuda_library = {.backend = {.version = "0.0.0"}};
