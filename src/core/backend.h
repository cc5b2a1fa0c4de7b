/* What the public calls need from a device. This header is valid C++. */
#ifndef STREW_CORE_BACKEND_H
#define STREW_CORE_BACKEND_H

#include "core/probe.h"
#include "core/problem.h"

enum { STREW_MESSAGE_BYTES = 512 };

/* Ends a call early, and without error, when a probe asks for a dry run. */
#define STREW_DRY_RUN ((strew_status)7)

typedef struct strew_backend strew_backend;

/* The part of a call that a back end in another library may use. */
typedef struct strew_site {
  strew_device device;
  void *stream;
  strew_device_allocator device_allocator; /* all null for the back end's own */
  strew_probe *probe;                      /* or NULL */
  char *message;                           /* STREW_MESSAGE_BYTES, to say why a step failed */
} strew_site;

typedef struct strew_bad_index {
  int64_t position; /* row-major, in the term's operand; -1 if every value is in range */
  uint64_t bits;    /* the value, extended to 64 bits by its type's sign */
} strew_bad_index;

struct strew_plan {
  strew_tensor index; /* of type STREW_PLAN; its data is this plan */
  int64_t count;
  int64_t size;
  bool has_drops;
  int64_t *keys;  /* on the device: each index resolved into [0, size), or -1 if dropped */
  void *grouping; /* the back end's own */
  const strew_backend *backend;
  strew_allocator allocator;
  strew_device_allocator device_allocator;
};

/* A step that returns STREW_ERROR_INDEX leaves the message to its caller, which then asks
 * `find_bad_index`. Every other failure writes its own. */
struct strew_backend {
  const char *version; /* STREW_VERSION: this interface may change with any release */

  /* Memory that lasts no longer than the call. */
  strew_status (*allocate)(strew_site *site, size_t bytes, void **memory);
  void (*release)(strew_site *site, void *memory, size_t bytes);

  /* Equal shapes and widths, not empty, no overlap. `from` is on the host only if all its strides
   * are 0. */
  strew_status (*copy)(strew_site *site, const strew_view *to, const strew_view *from);

  /* May rewrite the problem. Writes nothing if it fails, unless `out_is_new`. */
  strew_status (*run)(strew_site *site, strew_problem *problem);

  /* Searches term->operand, which is not empty. */
  strew_status (*find_bad_index)(strew_site *site, const strew_term *term, strew_bad_index *bad);
  strew_status (*count_mask)(strew_site *site, const strew_view *mask, int64_t *count);
  /* The largest value of a 1-D index plus one, at least 0 and at most INT64_MAX. */
  strew_status (*index_end)(strew_site *site, const strew_view *index, int64_t *end);

  /* Each sets `keys`, `grouping` and `has_drops`; the second sets `count` too, and refuses bad
   * offsets with STREW_ERROR_VALUE. `free_plan` also cleans up after a failure of either. */
  strew_status (*plan_index)(strew_site *site, const strew_term *term, strew_plan *plan);
  strew_status (*plan_offsets)(strew_site *site, const strew_view *offsets, strew_plan *plan);
  void (*free_plan)(strew_plan *plan);

  void (*release_memory)(void);
};

#endif
