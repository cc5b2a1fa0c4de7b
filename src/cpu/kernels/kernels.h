/* The typed loops. They see addresses, strides in bytes and int64 keys, never tensors. No pointer
 * to elements need be aligned. */
#ifndef STREW_CPU_KERNELS_KERNELS_H
#define STREW_CPU_KERNELS_KERNELS_H

#include "core/reduction.h"

/* For functions with an argument that each caller makes constant. Instrumented builds do without
 * the copies, which would take them minutes to compile. */
#ifdef STREW_UNSPECIALIZED
#define SPECIALIZED static inline
#else
#define SPECIALIZED static inline __attribute__((always_inline))
#endif

enum {
  STREW_LINE_BYTES = 64,
  STREW_FOLD_BYTES = 4096, /* of accumulators that `fold` holds at once */
  STREW_LIST_SLACK = 8,
  STREW_DROPPED = -1 /* the key of an update that is skipped */
};

/* What happens when a cell meets a value. A mean is an add and a division at the end. */
typedef enum strew_op {
  STREW_OP_ASSIGN = STREW_ASSIGN,
  STREW_OP_ADD = STREW_ADD,
  STREW_OP_MUL = STREW_MUL,
  STREW_OP_MIN = STREW_MIN,
  STREW_OP_MAX = STREW_MAX,
  STREW_OP_TAKE,  /* the value becomes the cell */
  STREW_OP_STREAM /* the same for rows, past the caches; they are packed and aligned to 4 bytes */
} strew_op;

/* Element (i, j) lies at `at + i * stride + j * step`. */
typedef struct strew_plane {
  char *at;
  int64_t stride;
  int64_t step;
} strew_plane;

/* Updates in order: row keys[i] - first_key of `cells` meets row i of `values`, or row
 * positions[i]. Cells have the accumulating type. */
typedef struct strew_updates {
  strew_op op;
  bool far;       /* the cells are worth prefetching */
  bool scattered; /* `positions` are too far apart for the values to be a stream */
  strew_plane cells, values;
  int64_t width;
  int64_t first_key, key_count;
  const int64_t *keys;
  const int64_t *positions; /* or NULL; with them, every key is in range */
  int64_t count;

  /* Only for `grid`, where every element has a key: keys[i * key_pitch + j]. Element (i, j) of
   * `values` meets element (key, j) of `cells`, a further i * cell_pitch on. */
  int64_t key_pitch, cell_pitch;
  bool skips; /* pass over a key that is out of range, rather than stop at it */
} strew_updates;

typedef struct strew_pair {
  int64_t key, position;
} strew_pair;

/* Updates sorted by key. Cells have the stored type. */
typedef struct strew_groups {
  strew_op op;
  bool include_self, divides;
  strew_plane cells, values;
  int64_t width;
  const strew_pair *pairs;
  int64_t count;
  const int64_t *rows; /* by position: which row of `values`; NULL for the position itself */
  strew_plane weights; /* by position, if `at` is not NULL */
  char *places;        /* for `locate`: as `cells.at`, but of int64, so with strides to scale */
} strew_groups;

/* The loops for one pair of stored and accumulating ("held") types. */
typedef struct strew_type_kernels {
  int64_t held_bytes;
  /* Each stops at a key that is out of range, and returns how many keys came before it. */
  int64_t (*scalars)(const strew_updates *updates);
  int64_t (*rows)(const strew_updates *updates);
  int64_t (*grid)(const strew_updates *updates);

  void (*fold)(const strew_groups *groups);
  /* After `fold`: finds the first position of each min or max. */
  void (*locate)(const strew_groups *groups);

  /* Writes the value that `op` leaves others unchanged by; false if there is none. */
  bool (*identity)(strew_op op, void *held);
  /* Whether any of these packed values may be the identity. */
  bool (*may_hold_identity)(strew_op op, const char *stored, int64_t count);
  void (*widen)(char *held, const char *stored, int64_t step, int64_t count);
  void (*merge)(strew_op op, char *held, const char *other, int64_t count);
  /* A divisor of 0 means no division. */
  void (*finish_row)(char *stored, int64_t step, const char *held, int64_t count, int64_t divisor);
  /* Leaves cells without hits alone. Divides by hits + extra_hits, unless that is negative. */
  void (*finish_cells)(char *stored, int64_t step, const char *held, int64_t count,
                       const uint32_t *hits, int64_t extra_hits);
} strew_type_kernels;

/* Bounds on some keys: each has all the bits of `all`, and none outside `any`. */
typedef struct strew_key_bits {
  int64_t all, any;
} strew_key_bits;

typedef struct strew_key_kernels {
  /* Extends an index to 64 bits. Both return whether every value lies in [0, extent). */
  bool (*load)(int64_t *keys, strew_dtype dtype, const char *index, int64_t stride, int64_t count,
               int64_t extent);
  bool (*are_plain)(const int64_t *keys, int64_t count, int64_t extent);
  /* Adds `turn` to negative keys, and drops those then out of range. Returns whether any were. */
  bool (*drop_strays)(int64_t *keys, int64_t count, int64_t extent, int64_t turn);
  /* sums = (from ? from : origin) + keys * factor, dropped where either is. */
  void (*accumulate)(int64_t *sums, const int64_t *from, int64_t origin, const int64_t *keys,
                     int64_t factor, int64_t count, bool has_drops);
  strew_key_bits (*summarize)(const int64_t *keys, int64_t count);
} strew_key_kernels;

/* Each returns how long its list is, and may write STREW_LIST_SLACK entries past that. */
typedef struct strew_list_kernels {
  /* Lists the keys in a range, and where they were. Unless `extent` is 0, gives up with -1 on a
   * key outside [0, extent). */
  int64_t (*select)(int64_t *kept, int64_t *positions, const int64_t *keys, int64_t count,
                    int64_t first_key, int64_t key_count, int64_t extent);

  int64_t (*count_trues)(const char *mask, int64_t stride, int64_t count);
  /* Lists first_key + i * step for each true element i. Where they are many, it prefetches the
   * rows of `cells` with those numbers. */
  int64_t (*list_trues)(int64_t *keys, const char *mask, int64_t stride, int64_t count,
                        int64_t first_key, int64_t step, strew_plane cells);
} strew_list_kernels;

/* An entry of a bin is a 32-bit key, then a value; or, where `value_bytes` is 0, a 32-bit place. */
enum { STREW_ENTRY_KEY_BYTES = sizeof(uint32_t) };

/* Update i becomes entry next[keys[i] >> shift]++, and its place is i. */
typedef struct strew_dealing {
  char *entries;
  uint32_t *next;
  const uint32_t *keys;
  int shift;
  const char *values;
  int64_t stride, count;
} strew_dealing;

typedef struct strew_bin_kernels {
  /* Narrows keys, of which the dropped become `dropped`, and adds them to their bins' counts. */
  void (*count)(uint32_t *narrow, uint32_t *counts, const int64_t *keys, int64_t count, int shift,
                uint32_t dropped);
  void (*deal)(const strew_dealing *dealing, int64_t value_bytes);
  /* Splits entries into keys, and values or int64 positions. Reads and writes up to
   * STREW_LIST_SLACK more. */
  void (*unpack)(int64_t *keys, char *payloads, const char *entries, int64_t count,
                 int64_t value_bytes, int64_t first_position);
} strew_bin_kernels;

typedef struct strew_kernels {
  const char *isa;
  const strew_key_kernels *keys;
  const strew_list_kernels *lists;
  const strew_bin_kernels *bins;
  /* After `streams`, call strew_stream_fence before another thread reads the result. */
  void (*copy)(strew_plane to, strew_plane from, int64_t rows, int64_t width, int64_t item_bytes,
               bool streams);
  /* Brings memory into the caches. */
  void (*warm)(const char *at, int64_t bytes);
  /* The loops that reduce `dtype`, and the op to ask of them. Gathers share those of assign. */
  const strew_type_kernels *(*for_reduction)(strew_dtype dtype, strew_reduce reduce, strew_op *op);
} strew_kernels;

static inline void strew_stream_fence(void) {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

#endif
