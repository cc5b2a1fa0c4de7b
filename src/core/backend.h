/* The interface between the public calls and a back end. This header is valid C++. */
#ifndef STREW_CORE_BACKEND_H
#define STREW_CORE_BACKEND_H

#include "core/edge_problem.h"
#include "core/probe.h"

enum { STREW_MESSAGE_BYTES = 512 };

/* A finding is device memory in which a deferred check leaves its outcome. */
enum { STREW_FINDING_BYTES = 512 };

typedef struct strew_backend strew_backend;
typedef struct strew_scratch strew_scratch;

/* The environment of one call: everything that a back end may use, apart from the operands. */
typedef struct strew_env {
  strew_device device;
  void *stream;
  strew_device_allocator device_allocator; /* It is all null for the back end's own. */
  strew_context *context;                  /* It has the host's threads and allocator. */
  strew_scratch *scratch;
  strew_probe *probe; /* It may be NULL. */
  char *message;      /* A step that fails writes its reason here, in STREW_MESSAGE_BYTES. */
  /* If it is not NULL, `defer_check` has checked all the call's indices into this finding, and
   * `copy` and `run` write nothing if one is bad. */
  void *finding;
} strew_env;

/* In a dry run a back end chooses, allocates and reports, and then succeeds without writing. */
static inline bool strew_is_dry_run(const strew_env *env) {
  return env->probe && env->probe->dry_run;
}

typedef struct strew_bad_index {
  int64_t position; /* It is row-major in the term's operand, or -1 if every value is in range. */
  uint64_t bits;    /* This is the value, extended to 64 bits by its type's sign. */
} strew_bad_index;

/* All that the message about a bad index names. */
typedef struct strew_index_error {
  uint64_t bits;
  int64_t extent;
  int axis;
  bool is_signed;
  bool allow_negative;
  int rank;
  int64_t coordinates[STREW_MAX_RANK + 1];
} strew_index_error;

struct strew_plan {
  strew_tensor index; /* It has type STREW_PLAN, and its data is this plan. */
  int64_t count;
  int64_t size;
  bool has_drops;
  /* Each index, resolved into [0, size) or to -1 if it is dropped. They are on the device.
   * It is NULL if there are only offsets. */
  int64_t *keys;
  /* Group k has positions offsets[k] to offsets[k + 1]. They are on the host, or are NULL. */
  int64_t *offsets;
  void *grouping; /* Only the back end knows what this is. */
  void *finding;  /* It is NULL unless the check of the index was deferred. */
  const strew_backend *backend;
  strew_allocator allocator;
  strew_device_allocator device_allocator;
};

/* A step that returns STREW_ERROR_INDEX leaves the message to its caller, which then asks
 * `find_bad_index`. Every other failure writes its own. */
struct strew_backend {
  const char *version; /* It is STREW_VERSION, since this interface may change with any release. */

  /* These serve memory that lasts no longer than the call. */
  strew_status (*allocate)(const strew_env *env, size_t bytes, void **memory);
  void (*release)(const strew_env *env, void *memory, size_t bytes);

  /* The views have equal shapes and widths, are not empty and do not overlap. For a device, `from`
   * is on the host only if all its strides are 0. */
  strew_status (*copy)(const strew_env *env, const strew_view *to, const strew_view *from);

  /* If it fails, the output is as it was, unless `out_is_new`. */
  strew_status (*run)(const strew_env *env, const strew_problem *problem);
  /* The same holds here. A back end that has `defer_check` is given no index that raises at once,
   * and a deferred one only with the environment's finding. */
  strew_status (*run_edges)(const strew_env *env, const strew_edge_problem *problem);

  /* Searches term->operand, which is not empty. */
  strew_status (*find_bad_index)(const strew_env *env, const strew_term *term,
                                 strew_bad_index *bad);
  strew_status (*count_mask)(const strew_env *env, const strew_view *mask, int64_t *count);
  /* Finds the largest value of a 1-D index plus one, at least 0 and at most INT64_MAX. */
  strew_status (*index_end)(const strew_env *env, const strew_view *index, int64_t *end);

  /* Each sets `keys`, `grouping` and `has_drops`; the second sets `count` too, and refuses bad
   * offsets with STREW_ERROR_VALUE. `free_plan` also cleans up after a failure of either. */
  strew_status (*plan_index)(const strew_env *env, const strew_term *term, strew_plan *plan);
  strew_status (*plan_offsets)(const strew_env *env, const strew_view *offsets, strew_plan *plan);
  void (*free_plan)(strew_plan *plan);

  void (*release_memory)(void);

  /* The rest are NULL for a back end whose checks need no wait. The first queues a check of the
   * terms that defer, in their order, and records its error on the device. */
  strew_status (*defer_check)(const strew_env *env, const strew_term *terms, int count,
                              void *finding);
  /* Each hands over a recorded error, if it finds one, with STREW_ERROR_INDEX. The first looks at
   * the call's device as it is now. The second waits for every device that has deferred a check. */
  strew_status (*take_error)(const strew_env *env, strew_index_error *error);
  strew_status (*await_error)(const strew_env *env, strew_index_error *error);
};

#endif
