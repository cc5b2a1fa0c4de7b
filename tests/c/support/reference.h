/* The plain loop, written from the rules. Of the library it calls only exp and log. */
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

/* Bool and the integers use `integer`. Floats use `re`, and complex numbers `im` too. */
typedef union any_number {
  wide_int integer;
  struct {
    double re, im;
  };
} any_number;

/* A reduction gives finish(combine(... combine(lift(first), lift(second)) ...), count). */
typedef struct reduction_rule {
  const char *name;
  any_number (*lift)(type_facts type, any_number member); /* NULL leaves the member as it is. */
  any_number (*combine)(type_facts type, any_number earlier,
                        any_number later); /* Those that copy or count have none. */
  any_number (*finish)(type_facts type, any_number total,
                       int64_t count); /* NULL leaves the total. */
  unsigned refused_kinds; /* This has the bit 1 << kind for each kind of number it does not take. */
  bool selects;           /* The result is one of the members, so no order can round it. */
  bool multiplies;        /* Its members must stay near 1, or the total would overflow. */
  bool has_positions;     /* strew_segment_reduce_arg takes it. */
  bool is_statistic;      /* Only strew_segment_reduce takes it. */
  bool counts;            /* The result is the number of members. */
  bool keeps_first;       /* Without `combine`, the first member is copied, and not the last. */
  bool takes_ddof;
  /* Unless it is STREW_ASSIGN, this reduction is run first. Its result is taken from each member
   * before that is lifted, and `adds_centre` puts it back at the end. */
  strew_reduce centre;
  bool adds_centre;
} reduction_rule;

int reduction_count(void);

/* The name is NULL for a value that is no reduction. */
reduction_rule rule_of(strew_reduce reduce);

static inline bool rule_takes(const reduction_rule *rule, type_kind kind) {
  if (kind == KIND_OPAQUE) return rule->combine == NULL;
  return kind != KIND_INVALID && !(rule->refused_kinds >> kind & 1);
}

/* The value that one element of the target has reached. */
typedef struct tally {
  any_number total;
  int64_t count;
  int64_t winner; /* This is the position at which the total last changed. */
  double centre;
} tally;

bool is_nan_element(strew_dtype dtype, const unsigned char *element);

/* Returns false for an integer that does not fit. */
bool convert_element(strew_dtype to_type, unsigned char *to, strew_dtype from_type,
                     const unsigned char *from);

void tally_add(tally *so_far, strew_dtype dtype, const reduction_rule *rule,
               const unsigned char *value, int64_t position);
/* Finishes the first pass of a centred reduction, and starts the second. */
void tally_centre(tally *whole, strew_dtype dtype, const reduction_rule *first_pass);
void tally_store(const tally *whole, strew_dtype dtype, const reduction_rule *rule, int64_t ddof,
                 unsigned char *out);

/* The type that a call's values are converted to, and the type of its result. */
strew_dtype member_type(const test_case *test);
strew_dtype result_type(const test_case *test);

/* This is x - y, in the precision that this type accumulates in. */
double subtract_real(type_facts type, double x, double y);

enum { DROPPED = -1 };

/* The row-major number of the target's element at this step of the walk, or DROPPED. */
int64_t locate(const test_case *test, const walk *path, const int64_t *at, int64_t *cell);

/* The row that this step's edge starts from, or DROPPED. It is 0 if the call has no sources. */
int64_t source_row(const test_case *test, const walk *path, const int64_t *at);
const unsigned char *find_update(const test_case *test, const array *updates, int64_t row,
                                 const int64_t *at);

/* The type in which a real float's arithmetic is done. */
static inline strew_dtype widened(strew_dtype dtype) {
  return dtype == STREW_FLOAT64 ? dtype : STREW_FLOAT32;
}

/* Each writes the results of the edges that are not dropped. */
void run_edge_dot(const test_case *test, const walk *path, const array *updates, verdict *out);
void run_softmax(const test_case *test, const walk *path, const array *updates, verdict *out);

verdict reference_run(const test_case *test);

#endif
