/* The plain loop, written from the rules. It calls nothing in the library. */
#ifndef SUPPORT_REFERENCE_H
#define SUPPORT_REFERENCE_H

#include "support/case.h"

/* Where one coordinate of the target comes from. */
typedef struct coordinate_rule {
  array index; /* if present, it has the shape of the walk */
  int follows; /* otherwise this axis of the walk, or -1 for a constant 0 */
} coordinate_rule;

/* A call as a visit to every update, or every element read, in row-major order. */
typedef struct walk {
  shape space;
  shape target; /* of `data`, or of the groups */
  shape result;
  bool allow_negative;
  coordinate_rule rules[STREW_MAX_RANK];
  int64_t *mask_lists[MAX_INDICES]; /* the coordinates of each mask's true elements */
} walk;

/* Checks the target's and the indices' shapes and types. Free the walk whatever the status. */
strew_status walk_create(walk *path, const test_case *test);
void walk_free(walk *path);

/* Checks the updates, and views them with the shape of the walk. */
strew_status walk_updates(const walk *path, const test_case *test, array *updates);

/* The value that one element of the target has reached. */
typedef struct tally {
  int64_t count;
  int64_t winner; /* the position at which a min or max last changed */
  union {
    wide_int integer;
    double parts[2];
  };
} tally;

void tally_add(tally *so_far, strew_dtype dtype, strew_reduce reduce, const unsigned char *value,
               int64_t position);
void tally_store(const tally *total, strew_dtype dtype, strew_reduce reduce, unsigned char *out);

verdict reference_run(const test_case *test);

#endif
