#include "core/dtype.h"

const char *strew_dtype_name(strew_dtype dtype) {
  static const char *const names[] = {
      "none",   "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",
      "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
      "bits8",  "bits16", "bits32",  "bits64",   "bits128", "plan"};
  return names[dtype];
}
