/* strew: tensor scatter and gather with reductions.
 *
 * Every result has the bits of the plain loop, whatever the thread count, instruction set or
 * device. A call that fails changes nothing that the caller can see. */
#ifndef STREW_H
#define STREW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STREW_VERSION "0.1.0"
#define STREW_MAX_RANK 32

/* Only the shared library exports; a static copy stays private to whatever embeds it. */
#ifdef STREW_BUILDING_SHARED
#define STREW_API __attribute__((visibility("default")))
#else
#define STREW_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

typedef enum strew_status {
  STREW_OK = 0,
  STREW_ERROR_INDEX = 1,  /* an index value out of range, or a malformed subscript */
  STREW_ERROR_AXIS = 2,   /* an axis out of range */
  STREW_ERROR_VALUE = 3,  /* shapes, names, options, a bad `out`, operands on different devices */
  STREW_ERROR_TYPE = 4,   /* data types */
  STREW_ERROR_MEMORY = 5, /* an allocation failed */
  STREW_ERROR_DEVICE = 6  /* no back end, driver or device, or the device reported an error */
} strew_status;

/* Why this thread's last call failed, or "". Valid until this thread's next call. */
STREW_API const char *strew_error_message(void);

/* The STREW_VERSION that the library was built with. */
STREW_API const char *strew_version(void);

/* ---- Tensors ---- */

typedef enum strew_dtype {
  STREW_BOOL = 1, /* one byte; anything but zero is true */
  STREW_INT8 = 2,
  STREW_INT16 = 3,
  STREW_INT32 = 4,
  STREW_INT64 = 5,
  STREW_UINT8 = 6,
  STREW_UINT16 = 7,
  STREW_UINT32 = 8,
  STREW_UINT64 = 9,
  STREW_FLOAT16 = 10,
  STREW_BFLOAT16 = 11,
  STREW_FLOAT32 = 12,
  STREW_FLOAT64 = 13,
  STREW_COMPLEX64 = 14,
  STREW_COMPLEX128 = 15,
  /* Opaque elements, which can only be assigned and gathered. */
  STREW_BITS8 = 16,
  STREW_BITS16 = 17,
  STREW_BITS32 = 18,
  STREW_BITS64 = 19,
  STREW_BITS128 = 20,
  STREW_PLAN = 21 /* only in the tensor that strew_plan_index returns */
} strew_dtype;

typedef enum strew_device_type { STREW_CPU = 0, STREW_CUDA = 1 } strew_device_type;

typedef struct strew_device {
  strew_device_type type;
  int32_t id;
} strew_device;

/* A view that owns nothing. Its elements must not change while a call uses it.
 *
 * The operands of a call share one device, except that values with a single element and indices
 * of rank 0 may always be on the CPU. */
typedef struct strew_tensor {
  void *data; /* the element at position (0, ..., 0); it need not be aligned */
  strew_dtype dtype;
  int32_t rank;
  const int64_t *shape;
  const int64_t *strides; /* in bytes; NULL means C-contiguous */
  strew_device device;
} strew_tensor;

/* ---- Options ---- */

typedef enum strew_reduce {
  STREW_ASSIGN = 0,
  STREW_ADD = 1,
  STREW_MUL = 2,
  STREW_MIN = 3,
  STREW_MAX = 4,
  STREW_MEAN = 5,
  /* Only strew_segment_reduce takes the rest. The last three are for real floats. */
  STREW_COUNT = 6, /* the number of members, as int64 */
  STREW_FIRST = 7,
  STREW_LAST = 8,
  STREW_VAR = 9,
  STREW_STD = 10,
  STREW_LOGSUMEXP = 11
} strew_reduce;

/* Reads a reduction's name or alias ("sum", "amax", "none", ...), in any letter case. */
STREW_API strew_status strew_parse_reduce(const char *name, strew_reduce *reduce);

typedef enum strew_bounds {
  STREW_BOUNDS_RAISE = 0,
  STREW_BOUNDS_DROP = 1, /* an update is skipped; a read gives `fill` */
  STREW_BOUNDS_CLIP = 2,
  STREW_BOUNDS_WRAP = 3,
  /* As STREW_BOUNDS_RAISE, but a device's call does not wait to learn of a bad index. It succeeds,
   * leaves `out` as it was (a new result is all zero bits), and records the error on the device. */
  STREW_BOUNDS_DEFER = 4
} strew_bounds;

/* Waits for the devices in use, then returns the first error that one has recorded, and clears it.
 * A later call that raises or defers also returns an error that it finds, before doing anything. */
STREW_API strew_status strew_check(void);

typedef enum strew_order {
  STREW_ORDER_EXACT = 0,
  STREW_ORDER_ANY = 1 /* float and complex add, mul and mean may be reordered */
} strew_order;

/* Supplies C-contiguous memory for a result with the type, shape and device of `result`, or NULL
 * if there is none (which is no error for an empty result). It runs on the calling thread once the
 * shapes are checked, and must not call strew. The memory stays the caller's, even if the call
 * then fails. */
typedef void *(*strew_new_result_fn)(void *user, const strew_tensor *result);

/* All zeros, or a null pointer, means the defaults. */
typedef struct strew_options {
  strew_bounds bounds;
  strew_order order;
  bool exclude_self;     /* a reduction starts from its first update, not from the target */
  bool forbid_negative;  /* negative indices are out of range, not counted from the end */
  bool index_axes_first; /* index_put, index_get: treat adjacent indices as separated */
  bool skip_nan;         /* segment_reduce: a NaN is no member of its group */
  strew_dtype dtype;     /* segment_reduce: `src` is converted to this type, unless it is 0 */
  const void *fill;      /* one element of the result's type, on the host; NULL means zero bits */
  void *stream;          /* the cudaStream_t for device tensors */
  strew_new_result_fn new_result; /* called in place of a null `out` */
  void *new_result_user;
  int64_t ddof;          /* STREW_VAR and STREW_STD divide by the count less this */
  uint64_t reserved[10]; /* room to grow; must be zero */
} strew_options;

/* ---- Contexts ---- */

/* Runs task(argument, i) once for each i in [0, count), on any threads and in any order, and
 * returns when all have finished. Tasks never wait for each other. */
typedef void (*strew_task_fn)(void *argument, int64_t i);
typedef void (*strew_parallel_for_fn)(void *user, int64_t count, strew_task_fn task,
                                      void *argument);

/* Host memory, aligned as malloc's is. Used only from the thread that calls strew. */
typedef struct strew_allocator {
  void *(*allocate)(void *user, size_t bytes);
  void (*release)(void *user, void *memory, size_t bytes);
  void *user;
} strew_allocator;

/* Device memory, aligned to 256 bytes and ordered on `stream`, as cudaMallocAsync's is. */
typedef struct strew_device_allocator {
  void *(*allocate)(void *user, size_t bytes, strew_device device, void *stream);
  void (*release)(void *user, void *memory, size_t bytes, strew_device device, void *stream);
  void *user;
} strew_device_allocator;

/* All zeros, or a null pointer, means the defaults. */
typedef struct strew_context_options {
  int64_t threads;                    /* 0 means the default count */
  strew_parallel_for_fn parallel_for; /* NULL means a pool that the context owns */
  void *parallel_for_user;
  strew_allocator allocator; /* for scratch and plans; the default keeps a bounded cache */
  strew_device_allocator device_allocator;
  uint64_t reserved[7]; /* room to grow; must be zero */
} strew_context_options;

/* Threads and scratch memory, for one call at a time. Wherever a context is asked for, NULL means
 * the default one, which any thread may use at any time. */
typedef struct strew_context strew_context;

STREW_API strew_status strew_context_create(const strew_context_options *options,
                                            strew_context **context);
STREW_API void strew_context_destroy(strew_context *context);

/* `threads` is from 1 to 1024, or 0 for the default: STREW_NUM_THREADS, else OMP_NUM_THREADS, else
 * the CPUs that affinity and the cgroup quota allow. */
STREW_API strew_status strew_set_num_threads(strew_context *context, int64_t threads);
STREW_API int64_t strew_get_num_threads(const strew_context *context);

/* The kernels in use: "baseline", "avx2" or "avx512". STREW_ISA caps it. */
STREW_API const char *strew_instruction_set(void);

/* Frees the idle memory kept between calls, which STREW_CACHE_BYTES bounds. */
STREW_API void strew_release_memory(void);

/* ---- Writing ----
 *
 * `out` gets `data` with the updates applied; pass the same tensor as both to work in place. The
 * updates have the type of `data`. */

/* One element per index: for axis 0, out[index[i, j], j] takes src[i, j]. `src` has rank 0, or is
 * at least as large as `index`. */
STREW_API strew_status strew_scatter(strew_context *context, const strew_tensor *out,
                                     const strew_tensor *data, const strew_tensor *index,
                                     const strew_tensor *src, int64_t axis, strew_reduce reduce,
                                     const strew_options *options);

/* One slice per index. `src` broadcasts to the shape of `data` with `axis` replaced by the shape
 * of `index`. */
STREW_API strew_status strew_scatter_slices(strew_context *context, const strew_tensor *out,
                                            const strew_tensor *data, const strew_tensor *index,
                                            const strew_tensor *src, int64_t axis,
                                            strew_reduce reduce, const strew_options *options);

/* data[indices] = values, by NumPy's rules. Each of the `count` entries is an integer tensor, a
 * mask that spans as many axes as its rank, or NULL for a whole axis. */
STREW_API strew_status strew_index_put(strew_context *context, const strew_tensor *out,
                                       const strew_tensor *data, const strew_tensor *const *indices,
                                       int64_t count, const strew_tensor *values,
                                       strew_reduce reduce, const strew_options *options);

/* ONNX ScatterND: the last axis of `indices` holds coordinates in the leading axes of `data`.
 * `updates` has rank 0, or the shape of the slices addressed. */
STREW_API strew_status strew_scatter_nd(strew_context *context, const strew_tensor *out,
                                        const strew_tensor *data, const strew_tensor *indices,
                                        const strew_tensor *updates, strew_reduce reduce,
                                        const strew_options *options);

/* strew_scatter, with `indices` broadcast against `data` off the axis, and `values` against both.
 */
STREW_API strew_status strew_put_along_axis(strew_context *context, const strew_tensor *out,
                                            const strew_tensor *data, const strew_tensor *indices,
                                            const strew_tensor *values, int64_t axis,
                                            strew_reduce reduce, const strew_options *options);

/* ---- Reading: the reverse of each call above ---- */

STREW_API strew_status strew_gather(strew_context *context, const strew_tensor *out,
                                    const strew_tensor *data, const strew_tensor *index,
                                    int64_t axis, const strew_options *options);

STREW_API strew_status strew_gather_slices(strew_context *context, const strew_tensor *out,
                                           const strew_tensor *data, const strew_tensor *index,
                                           int64_t axis, const strew_options *options);

STREW_API strew_status strew_index_get(strew_context *context, const strew_tensor *out,
                                       const strew_tensor *data, const strew_tensor *const *indices,
                                       int64_t count, const strew_options *options);

/* ONNX GatherND: the first `batch_dims` axes of `data` and `indices` run together. */
STREW_API strew_status strew_gather_nd(strew_context *context, const strew_tensor *out,
                                       const strew_tensor *data, const strew_tensor *indices,
                                       int64_t batch_dims, const strew_options *options);

STREW_API strew_status strew_take_along_axis(strew_context *context, const strew_tensor *out,
                                             const strew_tensor *data, const strew_tensor *indices,
                                             int64_t axis, const strew_options *options);

/* ---- Reducing groups: there is no target, and an empty group gets `fill` ---- */

#define STREW_DEFAULT_SIZE INT64_MIN

/* A 1-D `index` sorts the slices of `src` into `size` groups. The default size is a plan's own,
 * else the largest index plus one, and a negative index is then out of range. On a device, the
 * `dtype` option can only widen: to a wider real float, from bool or an integer to float64, or to a
 * 64-bit integer that holds every value of the type. */
STREW_API strew_status strew_segment_reduce(strew_context *context, const strew_tensor *out,
                                            const strew_tensor *src, const strew_tensor *index,
                                            int64_t size, int64_t axis, strew_reduce reduce,
                                            const strew_options *options);

/* The same for a real min or max. `positions` (int64) also gets the first position of each result,
 * or -1 for an empty group. `new_result` is asked for `out` first. */
STREW_API strew_status strew_segment_reduce_arg(strew_context *context, const strew_tensor *out,
                                                const strew_tensor *positions,
                                                const strew_tensor *src, const strew_tensor *index,
                                                int64_t size, int64_t axis, strew_reduce reduce,
                                                const strew_options *options);

/* ---- Graphs: these take real floats, and widen halves to float32 before any arithmetic ---- */

/* Reduces x[src_index[e]] * weights[e] into row dst_index[e]. `weights` is NULL, or has the type of
 * `x` and, with trailing axes of length 1 added, broadcasts to the shape of x[src_index]. The
 * default size is a plan's own, else len(x). */
STREW_API strew_status strew_propagate(strew_context *context, const strew_tensor *out,
                                       const strew_tensor *x, const strew_tensor *src_index,
                                       const strew_tensor *dst_index, const strew_tensor *weights,
                                       int64_t size, strew_reduce reduce,
                                       const strew_options *options);

/* The same for a min or max. `positions` is as in strew_segment_reduce_arg, and numbers the edges.
 */
STREW_API strew_status strew_propagate_arg(strew_context *context, const strew_tensor *out,
                                           const strew_tensor *positions, const strew_tensor *x,
                                           const strew_tensor *src_index,
                                           const strew_tensor *dst_index,
                                           const strew_tensor *weights, int64_t size,
                                           strew_reduce reduce, const strew_options *options);

/* Sums x[src_index[e]] * y[dst_index[e]] along the last axis. `x` and `y` have one type and a rank
 * of at least 2, and differ at most in length. A dropped edge gives `fill`. */
STREW_API strew_status strew_edge_dot(strew_context *context, const strew_tensor *out,
                                      const strew_tensor *x, const strew_tensor *y,
                                      const strew_tensor *src_index, const strew_tensor *dst_index,
                                      const strew_options *options);

/* The softmax of `src` within the groups of strew_segment_reduce, or with `is_log` its logarithm.
 * The result has the shape of `src`, and a dropped element gives `fill`. */
STREW_API strew_status strew_segment_softmax(strew_context *context, const strew_tensor *out,
                                             const strew_tensor *src, const strew_tensor *index,
                                             int64_t size, int64_t axis, bool is_log,
                                             const strew_options *options);

/* ---- Plans ---- */

/* A 1-D index, checked and grouped once. It owns a copy of the index, never changes, and may be
 * shared between threads. It may outlive its context, but not that context's allocator. */
typedef struct strew_plan strew_plan;

/* Takes `bounds`, `forbid_negative` and `stream` from the options; the first two then replace
 * those of every call that uses the plan. */
STREW_API strew_status strew_plan_create(strew_context *context, const strew_tensor *index,
                                         int64_t size, const strew_options *options,
                                         strew_plan **plan);

/* `offsets` holds size + 1 non-decreasing integers from 0: where each group starts, then the end.
 */
STREW_API strew_status strew_plan_from_offsets(strew_context *context, const strew_tensor *offsets,
                                               const strew_options *options, strew_plan **plan);

/* The tensor to pass in place of the 1-D index. It lives as long as the plan. */
STREW_API const strew_tensor *strew_plan_index(const strew_plan *plan);
STREW_API int64_t strew_plan_size(const strew_plan *plan);
STREW_API void strew_plan_destroy(strew_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
