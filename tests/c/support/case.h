/* One call to strew, with operands that live in whole buffers:
 *
 *   test_case test;
 *   case_generate(&test, &draws, &(case_limits){.elements = 4000});
 *   if (!case_check(&test, context, &on_host)) case_print(&test);
 *   case_free(&test);
 *
 * Checking works on copies of the buffers, so a case can be checked any number of times. */
#ifndef SUPPORT_CASE_H
#define SUPPORT_CASE_H

#include "support/array.h"
#include "support/choices.h"

enum { MAX_INDICES = 12, MAX_BUFFERS = MAX_INDICES + 8 };

typedef enum function {
  CALL_SCATTER,
  CALL_SCATTER_SLICES,
  CALL_INDEX_PUT,
  CALL_SCATTER_ND,
  CALL_PUT_ALONG_AXIS,
  CALL_GATHER,
  CALL_GATHER_SLICES,
  CALL_INDEX_GET,
  CALL_GATHER_ND,
  CALL_TAKE_ALONG_AXIS,
  CALL_SEGMENT_REDUCE,
  CALL_SEGMENT_REDUCE_ARG,
  CALL_PROPAGATE,
  CALL_PROPAGATE_ARG,
  CALL_EDGE_DOT,
  CALL_SEGMENT_SOFTMAX,
  CALL_KINDS
} function;

static inline bool writes(function f) { return f <= CALL_PUT_ALONG_AXIS; }
static inline bool reads(function f) { return f >= CALL_GATHER && f <= CALL_TAKE_ALONG_AXIS; }
static inline bool groups(function f) { return f >= CALL_SEGMENT_REDUCE; }
static inline bool segments(function f) { return groups(f) && f < CALL_PROPAGATE; }
static inline bool on_graphs(function f) { return f >= CALL_PROPAGATE; }
static inline bool has_sources(function f) { return on_graphs(f) && f != CALL_SEGMENT_SOFTMAX; }
static inline bool maps_edges(function f) { return f >= CALL_EDGE_DOT; }
static inline bool locates(function f) {
  return f == CALL_SEGMENT_REDUCE_ARG || f == CALL_PROPAGATE_ARG;
}

typedef enum destination { OUT_SEPARATE, OUT_IN_PLACE, OUT_NEW } destination;
typedef enum plan_source { PLAN_NONE, PLAN_OF_INDEX, PLAN_OF_OFFSETS } plan_source;

typedef struct buffer {
  unsigned char *bytes;
  unsigned char *expected; /* after a call that succeeds; NULL if it stays as it is */
  size_t size;
  bool stays_on_host; /* one value or a rank-0 index, which a device call may take from the host */
} buffer;

typedef struct bad_index {
  wide_int value;
  shape position;
  int64_t extent;
} bad_index;

/* What the reference makes of a call. */
typedef struct verdict {
  strew_status status;
  bool bad_value; /* the failure is this index value */
  bad_index bad;
  array result;    /* C-contiguous */
  array positions; /* likewise, for the calls that locate */
  bool *computed;  /* by element: arithmetic made it, so a NaN's sign and payload are free */
} verdict;

typedef struct test_case {
  function function;
  strew_reduce reduce;
  strew_options options; /* without pointers; with a plan, the plan's bounds and sign rule */
  bool has_fill;
  unsigned char fill[MAX_ELEMENT_BYTES];
  int64_t axis; /* or batch_dims */
  int64_t size;

  array data;                 /* absent for the calls that reduce groups */
  array values;               /* src, updates or x */
  array indices[MAX_INDICES]; /* for propagate, dst_index and then src_index */
  int index_count;
  array weights; /* or the y of edge_dot */
  bool is_log;
  array out; /* under OUT_NEW, what new_result hands over */
  array positions;
  destination destination;

  plan_source plan; /* stands in for indices[0] */
  int64_t plan_size;
  array offsets;

  bool spoiled; /* One thing was changed at random, which probably made the call invalid. */
  buffer buffers[MAX_BUFFERS];
  int buffer_count;
  verdict expected;
} test_case;

typedef struct case_limits {
  int64_t elements; /* roughly the most updated or read; a target may be several times larger */
  bool large;       /* stay near that limit */
  bool statistics;  /* every call is a segment_reduce, with its own reductions and options */
  int spoil_odds;   /* one case in so many has a wrong shape, type or option; 0 for none */
} case_limits;

/* Draws a case, and runs the reference on it. */
void case_generate(test_case *test, choices *draws, const case_limits *limits);

/* Runs the reference again, after a change to the case. */
void case_judge(test_case *test);

void case_free(test_case *test);
void case_print(const test_case *test);

/* Where a case's buffers are while strew uses them. */
typedef struct placement {
  strew_device device;
  void *stream;
  /* Returns a copy of `bytes`, aligned to at least 64. `size` is never 0. */
  void *(*upload)(void *user, const void *bytes, size_t size);
  /* Waits for the device, reads `copy` into `bytes`, and frees it. */
  void (*download)(void *user, void *bytes, void *copy, size_t size);
  void *user;
  bool defers; /* A case that would raise is run with STREW_BOUNDS_DEFER, and then strew_check. */
} placement;

extern const placement on_host;

/* Makes the call, and compares its status, message and every byte of every buffer with the
 * reference's. Prints the first difference, and returns false, if there is one. */
bool case_check(const test_case *test, strew_context *context, const placement *where);

/* The same, but the call may also fail with `tolerated` if it then changes nothing. */
bool case_check_tolerating(const test_case *test, strew_context *context, const placement *where,
                           strew_status tolerated, strew_status *status);

#endif
