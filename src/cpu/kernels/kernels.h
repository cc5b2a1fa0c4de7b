/* The typed loops. They see addresses, strides in bytes and int64 keys, never tensors. No pointer
 * to elements need be aligned. "Packed" means that elements follow each other with no gaps. */
#ifndef STREW_CPU_KERNELS_KERNELS_H
#define STREW_CPU_KERNELS_KERNELS_H

#include "core/edge_problem.h"

enum {
  STREW_LINE_BYTES = 64,
  STREW_LIST_SLACK = 8, /* A loop that makes a list may write this many entries past its end. */
  STREW_DROPPED = -1    /* This is the key of an update that is skipped. */
};

/* Element (i, j) lies at `at + i * stride + j * step`. */
typedef struct strew_plane {
  char *at;
  int64_t stride;
  int64_t step;
} strew_plane;

/* This wraps around, because the row may come from a key that has not been checked yet. */
static inline const char *strew_row_address(const void *base, uint64_t row, int64_t stride) {
  return (const char *)((uintptr_t)base + row * (uint64_t)stride); // NOLINT
}

/* ---- Loops in which cells meet values ---- */

/* Updates in order: row keys[i] - first_key of `cells` meets row i of `values`, or row
 * positions[i]. Cells have the accumulator's type. */
typedef struct strew_updates {
  strew_combine combine;
  bool far;         /* The cells are worth prefetching. */
  bool scattered;   /* The positions are too far apart for the values to be read in sequence. */
  bool nontemporal; /* A gather's packed rows, which are aligned to 4 bytes, bypass the caches. */
  /* How far ahead of a sequence to prefetch. It is 0 for a small buffer, which is cached already
   * and may have nothing mapped after it. */
  int64_t key_lead, value_lead;
  strew_plane cells, values;
  int64_t width;
  int64_t first_key, key_count;
  const int64_t *keys;
  const int64_t *positions; /* If it is not NULL, every key is in range. */
  int64_t count;
} strew_updates;

/* Whether so many sixteenths of the keys equal the next, going by a sample. Only speed depends on
 * the answer. */
static inline bool strew_keys_repeat(const strew_updates *updates, int sixteenths) {
  enum { PAIRS = 16 };
  int64_t step = (updates->count - 1) / PAIRS, equal = 0;
  for (int64_t i = 0; step > 0 && i < PAIRS; i++) {
    equal += updates->keys[i * step] == updates->keys[i * step + 1];
  }
  return equal >= sixteenths;
}

enum { STREW_LEAD_BYTES = 4096 }; /* This is about memory's latency times a core's bandwidth. */

/* Every element has a key of its own: element (i, j) of `values` meets element
 * (keys[i * key_pitch + j], j) of `cells`. */
typedef struct strew_grid_updates {
  strew_updates updates;
  int64_t key_pitch;
  bool skips; /* It passes over a key that is out of range, rather than stop at it. */
} strew_grid_updates;

/* Values starts[r] to starts[r + 1] all meet cell keys[r] - first_key. */
typedef struct strew_runs {
  strew_combine combine;
  bool reorders; /* The values of a run may be combined in any order. */
  char *cells;
  int64_t cell_stride, first_key;
  const char *values;
  int64_t value_stride;
  const int64_t *keys, *starts;
  int64_t count;
} strew_runs;

/* Element j of update i has weight (edges[i], (phase + j) / span) of the plane, or without a list
 * that of row i. If the span is 1 the plane's rows are packed, or else its step is 0. With a step
 * of 0 there is no list. */
typedef struct strew_weights {
  strew_plane plane;
  const int64_t *edges;
  int64_t span, phase;
} strew_weights;

/* The loops for one type of values. Those that return a count stop at a key that is out of range,
 * and return how many came before it. Where a type has no use for a loop, it is NULL. */
typedef struct strew_loops {
  int64_t (*scalars)(const strew_updates *updates);
  int64_t (*rows)(const strew_updates *updates);
  int64_t (*grid)(const strew_grid_updates *grid);
  void (*runs)(const strew_runs *runs);
  /* Adds each packed row, which is always given by position, times its weights. */
  void (*weighted_sum)(const strew_updates *updates, const strew_weights *weights);
  /* Keeps a min or max in cells of the values' own type. `winners` is laid out like the cells, and
   * holds the number of the update in each, or -1 before any has come. That is numbers[i] if there
   * is such a list, and otherwise its position plus `first`. */
  int64_t (*extremes)(const strew_updates *updates, strew_plane winners, int64_t first,
                      const int64_t *numbers);
} strew_loops;

/* ---- Loops over tallies ---- */

/* How a tally takes its members. */
typedef struct strew_tally_steps {
  strew_lift lift;
  strew_combine combine;
  /* The count is not kept. In its place is one more than the position of the member that is the
   * total, so the members may come in any order. */
  bool locates;
  bool is_centred;
  bool counts_apart; /* The counts will be overwritten, so a loop may leave them as they are. */
} strew_tally_steps;

/* A row of tallies is all its totals, then its centres if it has any, and then its int64 counts.
 * So a wide row suits vectors, and a single tally lies in one piece. */
typedef struct strew_tallies {
  char *totals, *centres, *counts; /* These lead to one column of the first row. */
  int64_t stride;
} strew_tallies;

/* The updates' values are packed along each row, and their `cells` are not used. */
typedef struct strew_tally_updates {
  strew_updates updates;
  strew_tallies tallies;
  strew_tally_steps steps;
  bool skips_nan;
  bool has_runs; /* Most keys equal the one before. */
  /* An update's number is numbers[i] if there is such a list, and otherwise i plus `first`. */
  const int64_t *numbers;
  int64_t first;
} strew_tally_updates;

typedef struct strew_tally_loops {
  /* Stops at a key that is out of range, and returns how many came before it. */
  int64_t (*update)(const strew_tally_updates *updates);
  /* The steps must allow any order. */
  void (*merge)(strew_tally_steps steps, strew_tallies into, strew_tallies from, int64_t rows,
                int64_t width);
  /* Writes packed accumulators, and whether each had a member. */
  void (*finish)(strew_finish finish, int64_t ddof, strew_tallies tallies, int64_t rows,
                 int64_t width, char *results, uint32_t *hits);
} strew_tally_loops;

/* Makes accumulators of packed elements, as core/widen.h does. */
typedef void strew_widen_fn(char *accumulators, strew_accumulator accumulator, const char *elements,
                            strew_dtype dtype, int64_t count);

/* ---- Loops that give each edge its own results ---- */

/* Element (i, j) of the results is the dot product of the `width` packed accumulators that start at
 * (x_rows[i], j) of x and at (y_rows[i], j) of y. Without lists, both rows are i. */
typedef struct strew_dots {
  strew_plane x, y;
  const int64_t *x_rows, *y_rows;
  bool far; /* The rows are listed, and worth prefetching. */
  strew_plane results;
  int64_t count, columns, width;
} strew_dots;

typedef struct strew_edge_loops {
  void (*dots)(const strew_dots *dots);
  /* Replaces packed members, each of which has its group's maximum and sum at the same place. */
  void (*softmax)(strew_edge_step step, char *members, const char *maxima, const char *sums,
                  int64_t count);
} strew_edge_loops;

/* ---- Loops over packed accumulators ---- */

typedef struct strew_steps {
  int64_t bytes;
  bool (*identity)(strew_combine combine, void *identity);
  void (*lift)(strew_lift lift, char *members, int64_t count);
  /* Multiplies row i by row i of the weights, which is packed or has a step of 0. */
  void (*scale)(char *rows, int64_t count, int64_t width, strew_plane weights);
  /* Passes over the later totals that have the bits of `skipped`, unless that is NULL. */
  void (*merge)(strew_combine combine, char *totals, const char *later, int64_t count,
                const char *skipped);
  /* Row i has hits[i] + extra members, and is left alone if it has no hits. */
  void (*finish)(strew_finish finish, char *rows, int64_t count, int64_t width,
                 const uint32_t *hits, bool extra);
  void (*finish_row)(strew_finish finish, char *row, int64_t width, int64_t members);
} strew_steps;

/* Converts packed elements to accumulators and back. Both can work in place: `widen` if the two
 * arrays end together, and `narrow` if they start together. */
typedef struct strew_conversion {
  /* Returns whether narrowing would give back the same bits. */
  bool (*widen)(char *accumulators, const char *elements, int64_t count);
  void (*narrow)(char *elements, const char *accumulators, int64_t count);
} strew_conversion;

/* ---- Loops that go by an element's width alone ---- */

typedef struct strew_plane_kernels {
  /* After a nontemporal copy, call strew_nontemporal_fence before another thread reads it. */
  void (*copy)(strew_plane to, strew_plane from, int64_t rows, int64_t width, int64_t element_bytes,
               bool nontemporal);
  /* Puts `old` back in the packed rows that had no hits. With an `identity` the rows are scalars
   * of at most 8 bytes, which count as hit if they differ from it, and `hits` may be NULL. */
  void (*restore_unhit)(char *results, strew_plane old, int64_t rows, int64_t width,
                        int64_t element_bytes, const uint32_t *hits, const char *identity);
  /* Whether some packed element, of at most 8 bytes, has the bits of `wanted`. */
  bool (*contains)(const char *elements, int64_t count, int64_t element_bytes, const char *wanted);
} strew_plane_kernels;

/* ---- Loops over keys ---- */

/* Entry i of a sequence lies i * stride bytes from its start, or list[i] bytes if there is one. */
typedef struct strew_offsets {
  int64_t stride;
  const int64_t *list;
} strew_offsets;

/* How index values become keys; see core/index_rule.h. */
typedef struct strew_key_rule {
  int64_t extent;
  strew_bounds bounds;
  bool is_signed, allow_negative;
} strew_key_rule;

/* No key lies outside these bounds, which are tight for keys of 32 bits. As unsigned numbers,
 * dropped keys lie past all others. */
typedef struct strew_key_bounds {
  uint64_t low, high;
} strew_key_bounds;

#define STREW_NO_KEYS ((strew_key_bounds){UINT64_MAX, 0})

static inline strew_key_bounds strew_join_bounds(strew_key_bounds a, strew_key_bounds b) {
  return (strew_key_bounds){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

typedef struct strew_key_kernels {
  /* Extends an index to 64 bits. Both return whether every value lies in [0, extent). */
  bool (*load)(int64_t *keys, strew_dtype dtype, const char *index, strew_offsets offsets,
               int64_t count, int64_t extent);
  bool (*are_in_range)(const int64_t *keys, int64_t count, int64_t extent);
  /* `keys` may be `values`. Returns whether any key is STREW_DROPPED. */
  bool (*resolve)(int64_t *keys, const int64_t *values, int64_t count, strew_key_rule rule);
  /* Sets sums = (from ? from : origin) + keys * factor, and returns whether every key lies in
   * [0, extent). If one does not, the sums mean nothing. */
  bool (*add_scaled)(int64_t *sums, const int64_t *from, int64_t origin, const int64_t *keys,
                     int64_t factor, int64_t count, int64_t extent);
  /* It prefetches `lead` bytes ahead. */
  strew_key_bounds (*find_bounds)(const int64_t *keys, int64_t count, int64_t lead);
} strew_key_kernels;

/* Each returns how long its list is. */
typedef struct strew_list_kernels {
  /* Lists the keys in a range, and where they were. Unless `extent` is 0, the keys are an index as
   * the caller gave it, and one outside [0, extent) makes this give up with -1. */
  int64_t (*select)(int64_t *kept, int64_t *positions, const int64_t *keys, int64_t count,
                    int64_t first_key, int64_t key_count, int64_t extent);
  /* Lists where the first runs of equal keys start, and then where the last of them ends. It stops
   * once it has `most`, or a few more. */
  int64_t (*find_runs)(int64_t *starts, int64_t most, const int64_t *keys, int64_t count);

  int64_t (*count_trues)(const char *mask, int64_t stride, int64_t count);
  /* Lists first_key + i * step for each true element i. Where they are many, it prefetches the
   * rows of `cells` that follow those. */
  int64_t (*list_trues)(int64_t *keys, const char *mask, int64_t stride, int64_t count,
                        int64_t first_key, int64_t step, strew_plane cells);
} strew_list_kernels;

/* An entry of a bin is a 32-bit key, then a value; or, where `value_bytes` is 0, a 32-bit
 * position. */
enum { STREW_ENTRY_KEY_BYTES = sizeof(uint32_t) };

/* Update i becomes entry next[keys[i] >> shift]++, and its position is first + i. */
typedef struct strew_distribution {
  char *entries;
  uint32_t *next;
  const uint32_t *keys;
  int shift;
  const char *values;
  strew_offsets offsets;
  int64_t first, count;
} strew_distribution;

typedef struct strew_bin_kernels {
  /* Narrows keys, of which the dropped become `dropped`, and adds them to their bins' counts. */
  void (*count)(uint32_t *narrow, uint32_t *counts, const int64_t *keys, int64_t count, int shift,
                uint32_t dropped);
  void (*distribute)(const strew_distribution *distribution, int64_t value_bytes);
  /* Splits entries into keys, and values or int64 positions. It reads and writes up to
   * STREW_LIST_SLACK more. */
  void (*unpack)(int64_t *keys, char *payloads, const char *entries, int64_t count,
                 int64_t value_bytes, int64_t first_position);
} strew_bin_kernels;

/* ---- All the loops of one instruction set ---- */

typedef struct strew_kernels {
  const char *isa;
  const strew_plane_kernels *planes;
  const strew_key_kernels *keys;
  const strew_list_kernels *lists;
  const strew_bin_kernels *bins;
  /* These copy a value to its cell, or a cell to its value. They are NULL unless `bytes` is the
   * width of some type. */
  const strew_loops *(*assigning)(int64_t bytes);
  const strew_loops *(*gathering)(int64_t bytes);
  /* These combine values that have the accumulator's type. */
  const strew_loops *(*combining)(strew_accumulator accumulator, strew_combine combine);
  /* These widen as they combine. They are NULL unless the type is a half. */
  const strew_loops *(*widening)(strew_dtype dtype);
  const strew_steps *(*steps)(strew_accumulator accumulator);
  /* It is NULL where the elements are accumulators already. */
  const strew_conversion *(*conversion)(strew_dtype dtype, strew_accumulator accumulator);
  /* These take values of this type as they lie. They are NULL if those must be widened first, and
   * a `dtype` of 0 stands for accumulators. */
  const strew_tally_loops *(*tallying)(strew_dtype dtype, strew_accumulator accumulator,
                                       strew_combine combine);
  strew_widen_fn *widen;
  const strew_edge_loops *(*edges)(strew_accumulator accumulator); /* It is a real float. */
} strew_kernels;

#endif
