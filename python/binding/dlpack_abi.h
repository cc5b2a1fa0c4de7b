/* The part of the DLPack ABI, major version 1, that a consumer reads. */
#ifndef STREW_BINDING_DLPACK_ABI_H
#define STREW_BINDING_DLPACK_ABI_H

#include <stdint.h>

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };

enum {
  DLPACK_INT = 0,
  DLPACK_UINT = 1,
  DLPACK_FLOAT = 2,
  DLPACK_BFLOAT = 4,
  DLPACK_COMPLEX = 5,
  DLPACK_BOOL = 6
};

enum { DLPACK_READ_ONLY = 1, DLPACK_IS_COPIED = 2 };

/* A capsule named "dltensor" points to a structure that starts with this. */
typedef struct dlpack_tensor {
  void *data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t *shape;
  const int64_t *strides; /* They count elements, and are NULL for a C-contiguous tensor. */
  uint64_t byte_offset;
} dlpack_tensor;

/* What a capsule named "dltensor_versioned" points to. */
typedef struct dlpack_versioned {
  uint32_t major;
  uint32_t minor;
  void *manager;
  void (*deleter)(struct dlpack_versioned *self);
  uint64_t flags;
  dlpack_tensor tensor;
} dlpack_versioned;

/* What a type's __dlpack_c_exchange_api__, a capsule named "dlpack_exchange_api", points to. */
typedef struct dlpack_exchange_api {
  uint32_t major;
  uint32_t minor;
  void *older_api;
  void (*allocate)(void);
  void (*managed_from_object)(void);
  void (*managed_to_object)(void);
  /* It may be NULL. It returns 0, or else sets a Python error. */
  int (*tensor_from_object)(void *object, dlpack_tensor *tensor);
  void (*current_stream)(void);
} dlpack_exchange_api;

#endif
