/* What each family of calls fills in: the space of iterations, and how indices address the data.
 * A gather's result has the shape of that space; a scatter's updates broadcast to it. */
#ifndef STREW_API_REQUEST_H
#define STREW_API_REQUEST_H

#include "api/frontend.h"
#include "api/operand.h"

enum { STREW_NO_AXIS = -1 };

typedef struct strew_indexer {
  strew_view view; /* integers, or a mask */
  const strew_plan *plan;
  int axis;      /* of the target; a mask spans its rank from here */
  int end;       /* the view broadcasts to the axes of the space that come before this one */
  int component; /* as in strew_term */
  int64_t trues; /* in a mask */
} strew_indexer;

typedef struct strew_request strew_request;

typedef strew_status strew_run_fn(strew_request *request, const strew_view *out, bool out_is_new);

struct strew_request {
  strew_call call;
  unsigned char fill[STREW_MAX_ELEMENT_BYTES]; /* This is a copy, as an output may overlap it. */
  strew_view data; /* For the calls that have none, it is `fill` in the result's shape. */
  const strew_window *window; /* the part of the data that is addressed; NULL for all of it */
  const strew_view *target;   /* that part */
  strew_view windowed;

  int rank;
  int64_t shape[STREW_MAX_RANK];
  int axes[STREW_MAX_RANK]; /* the axis of the target that each runs along, or STREW_NO_AXIS */
  int indexer_count;
  strew_indexer indexers[STREW_MAX_TERMS];
  bool allow_negative;

  /* Only a scatter has these. The last four pointers may be NULL. */
  strew_view values;
  const strew_byte_order *values_order;
  const strew_reduction *reduction;
  bool include_self;
  bool any_order;
  strew_tallying *tallying;
  strew_indexer *source; /* This is the source index of propagate or edge_dot. */
  strew_view *weights;
  strew_view *positions;

  /* A call that gives each edge its own results computes them with this. */
  strew_run_fn *map;
};

/* Each begins the call. */
strew_status strew_request_begin(strew_request *request, strew_context *context,
                                 const strew_options *options, const strew_tensor *data);
strew_status strew_request_begin_with_values(strew_request *request, strew_context *context,
                                             const strew_options *options, const char *name,
                                             const strew_tensor *values);

/* Copies the `fill` option, once the result is known to have this type. */
void strew_read_fill(strew_request *request, strew_dtype dtype);

void strew_request_window(strew_request *request, const strew_window *window);
void strew_apply_window(const strew_window *window, const strew_view *whole, strew_view *part);

strew_status strew_read_indexer(const strew_request *request, const char *name, strew_role role,
                                const strew_tensor *tensor, strew_indexer *indexer);

/* Each appends to the space. */
strew_status strew_add_axis(strew_request *request, int64_t length, int axis);
strew_status strew_add_target_axes(strew_request *request, int first, int end);
strew_status strew_add_index_axes(strew_request *request, int rank, const int64_t *shape);

/* Reads updates, which must have the data's type unless the private options convert them. */
strew_status strew_read_values(strew_request *request, const char *name,
                               const strew_tensor *tensor);

/* As NumPy does in an assignment, drops leading axes of length 1 that the space lacks. */
void strew_drop_spare_axes(strew_request *request);

/* Fails if the options or the reduction are among those that only segment_reduce takes. */
strew_status strew_refuse_statistics(const strew_options *options, strew_reduce reduce);

/* Checks that `reduce` is a reduction that takes elements of this type. */
strew_status strew_read_reduction(strew_request *request, strew_reduce reduce, strew_dtype dtype);

/* For every scatter but segment_reduce. Checks that the values, which messages call `name`, fit the
 * reduction and the space. */
strew_status strew_set_reduction(strew_request *request, const char *name, strew_reduce reduce);

#endif
