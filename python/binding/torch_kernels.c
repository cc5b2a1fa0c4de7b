#include "torch_kernels.h"

#include "operand.h"
#include "torch_stack.h"
#include "torch_threads.h"

/* What a kernel returns for a call that it does not serve. */
static const strew_status DECLINED = STREW_ERROR_VALUE;

enum { MAX_INDICES = 4 };

typedef struct kernel_call {
  const overload *op;
  const torch_value *arguments;
  strew_context *context;
  strew_options options;
  stack_tensor data;
  const strew_tensor *out; /* It is NULL for a new result. */
  const char *out_storage;
} kernel_call;

const char *reduction_name(const overload *op, const torch_value *arguments) {
  if (op->at.accumulate && arguments[op->at.accumulate].flag) return "add";
  return op->at.reduce ? arguments[op->at.reduce].string->text : op->reduce;
}

bool has_factor(const overload *op, const torch_value *arguments) {
  const torch_value *alpha = &arguments[op->at.alpha];
  /* The axis shows the tag of an integer. */
  return op->at.alpha && (alpha->tag != arguments[1].tag || alpha->integer != 1);
}

/* ---- Operands ---- */

/* PyTorch refuses some operands that share the storage which it writes. */
static bool read_input(const kernel_call *c, const torch_value *value, stack_tensor *result) {
  return read_stack_tensor(value, false, result) && result->storage != c->out_storage;
}

static bool is_index(const strew_tensor *tensor) {
  return tensor->dtype == STREW_INT64 || tensor->dtype == STREW_INT32;
}

static bool read_index(const kernel_call *c, int position, stack_tensor *index) {
  return read_input(c, &c->arguments[position], index) && is_index(&index->tensor);
}

static bool read_values(const kernel_call *c, int position, stack_tensor *values) {
  return position && read_input(c, &c->arguments[position], values) &&
         values->tensor.dtype == c->data.tensor.dtype;
}

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names != NULL;
}

/* Each operator has its own names, and they take all real numbers. */
static bool read_reduce(const kernel_call *c, strew_reduce *reduce) {
  static const char *const of_scatter[] = {"add", "multiply", NULL};
  static const char *const of_scatter_reduce[] = {"sum", "prod", "mean", "amin", "amax", NULL};
  const overload *op = c->op;
  const char *name = reduction_name(op, c->arguments);
  const char *const *names =
      op->at.include_self ? of_scatter_reduce + (op->unit == UNIT_SLICE) : of_scatter;
  strew_dtype dtype = c->data.tensor.dtype;
  bool is_real = dtype != STREW_BOOL && strew_has_kind(dtype, STREW_KINDS_REAL);
  return (!op->at.reduce || (is_real && is_among(name, names))) &&
         strew_parse_reduce(name, reduce) == STREW_OK;
}

/* ---- Along one axis ---- */

static bool are_slices(const strew_tensor *values, const strew_tensor *data, int64_t axis,
                       int64_t count) {
  for (int d = 0; d < data->rank; d++) {
    bool is_indexed = d == axis || d - data->rank == axis;
    if (values->shape[d] != (is_indexed ? count : data->shape[d])) return false;
  }
  return true;
}

static strew_status run_along_axis(kernel_call *c) {
  const strew_tensor *data = &c->data.tensor;
  const bool by_slice = c->op->unit == UNIT_SLICE;
  const int64_t axis = c->arguments[1].integer;
  stack_tensor index, values;
  strew_reduce reduce;
  c->options.forbid_negative = true;
  if (!read_index(c, c->op->at.index, &index) || index.tensor.rank != (by_slice ? 1 : data->rank)) {
    return DECLINED;
  }
  if (!c->op->reduce[0]) {
    return (by_slice ? strew_gather_slices : strew_gather)(c->context, c->out, data, &index.tensor,
                                                           axis, &c->options);
  }
  if (!read_values(c, c->op->at.values, &values) || values.tensor.rank != data->rank ||
      !read_reduce(c, &reduce) || has_factor(c->op, c->arguments)) {
    return DECLINED;
  }
  /* index_copy takes only the wider index. */
  if (by_slice && (!are_slices(&values.tensor, data, axis, index.tensor.shape[0]) ||
                   (reduce == STREW_ASSIGN && index.tensor.dtype != STREW_INT64))) {
    return DECLINED;
  }
  c->options.exclude_self = c->op->at.include_self && !c->arguments[c->op->at.include_self].flag;
  return (by_slice ? strew_scatter_slices : strew_scatter)(
      c->context, c->out, data, &index.tensor, &values.tensor, axis, reduce, &c->options);
}

/* ---- Subscripts ---- */

static strew_status run_subscript(kernel_call *c) {
  const strew_tensor *data = &c->data.tensor, *entries[STREW_MAX_RANK];
  const torch_values *given = &c->arguments[1].list->items;
  const int64_t count = given->end - given->begin;
  stack_tensor indices[MAX_INDICES + 1], *index = indices, values;
  int whole_axes = data->rank, index_rank = 0;
  if (count > data->rank) return DECLINED;
  for (int64_t i = 0; i < count; i++) {
    entries[i] = NULL;
    if (!read_stack_shape(&given->begin[i], index)) continue;
    if (index == indices + MAX_INDICES || !read_input(c, &given->begin[i], index)) return DECLINED;
    const strew_tensor *entry = entries[i] = &index++->tensor;
    bool is_mask = entry->dtype == STREW_BOOL;
    if (entry->rank == 0 || !(is_mask || is_index(entry))) return DECLINED;
    whole_axes -= is_mask ? entry->rank : 1;
    if ((is_mask ? 1 : entry->rank) > index_rank) index_rank = is_mask ? 1 : entry->rank;
  }
  if (index == indices) return DECLINED;
  if (!c->op->reduce[0]) {
    return strew_index_get(c->context, c->out, data, entries, count, &c->options);
  }
  strew_reduce reduce;
  if (!read_values(c, c->op->at.values, &values) || values.tensor.rank > whole_axes + index_rank ||
      !read_reduce(c, &reduce)) {
    return DECLINED;
  }
  return strew_index_put(c->context, c->out, data, entries, count, &values.tensor, reduce,
                         &c->options);
}

/* ---- Embeddings ---- */

/* These are the positions of the arguments of the two backward passes. */
enum { TOKENS = 1, WORDS = 2, PADDING = 3, SCALES = 4 };
enum { BAGS = 2, BAG_SIZES, BAG_WORDS = 5, BAG_SCALES, BAG_MODE, BAG_WEIGHTS, BAG_PADDING };
enum { MODE_SUM, MODE_MEAN };

/* Makes `tensor` a contiguous copy of itself, and returns memory to free, or NULL for a failure. */
static void *convert(strew_tensor *tensor, strew_dtype dtype) {
  void *copy = calloc((size_t)element_count(tensor), (size_t)strew_dtype_bytes(dtype));
  if (copy && strew_convert("", tensor, &(strew_byte_order){{0}}, dtype, copy) != STREW_OK) {
    free(copy);
    return NULL;
  }
  *tensor = (strew_tensor){copy, dtype, tensor->rank, tensor->shape, NULL, tensor->device};
  return copy;
}

/* The result is to be freed. Padding becomes -1, which the call drops. */
static int64_t *read_tokens(kernel_call *c, int padding, int scales, stack_tensor *tokens) {
  if (!strew_has_kind(c->data.tensor.dtype, STREW_KIND_FLOAT) || c->arguments[scales].flag ||
      !read_index(c, TOKENS, tokens)) {
    return NULL;
  }
  c->options.bounds = STREW_BOUNDS_DROP;
  c->options.forbid_negative = true;
  const int64_t count = (int64_t)element_count(&tokens->tensor),
                pad = c->arguments[padding].integer;
  int64_t *copy = convert(&tokens->tensor, STREW_INT64);
  for (int64_t i = 0; copy && i < count; i++) copy[i] = copy[i] == pad ? -1 : copy[i];
  return copy;
}

static strew_status run_embedding(kernel_call *c) {
  const strew_tensor *grad = &c->data.tensor;
  stack_tensor tokens;
  int64_t *copy = read_tokens(c, PADDING, SCALES, &tokens);
  const int64_t shape[] = {c->arguments[WORDS].integer, grad->shape[grad->rank - 1]};
  strew_status status = DECLINED;
  if (copy && tokens.tensor.rank == grad->rank - 1 &&
      memcmp(tokens.tensor.shape, grad->shape, (size_t)tokens.tensor.rank * sizeof *shape) == 0) {
    strew_tensor zeros = {&(double){0}, grad->dtype, 2, shape, (int64_t[]){0, 0}, grad->device};
    status = strew_scatter_slices(c->context, NULL, &zeros, &tokens.tensor, grad, 0, STREW_ADD,
                                  &c->options);
  }
  free(copy);
  return status;
}

/* Each token weighs one over the size of its bag. The result is to be freed. */
static void *weigh_for_mean(kernel_call *c, const strew_tensor *bags, strew_tensor *weights) {
  stack_tensor sizes;
  if (!read_index(c, BAG_SIZES, &sizes) || sizes.tensor.rank != 1) return NULL;
  double *shares = convert(&sizes.tensor, STREW_FLOAT64);
  for (int64_t i = 0; shares && i < sizes.tensor.shape[0]; i++) shares[i] = 1 / shares[i];
  void *rounded = shares ? convert(&sizes.tensor, c->data.tensor.dtype) : NULL;
  void *each = calloc((size_t)bags->shape[0], (size_t)strew_dtype_bytes(c->data.tensor.dtype));
  *weights = (strew_tensor){each, c->data.tensor.dtype, 1, bags->shape, NULL, bags->device};
  bool is_done = rounded && each &&
                 strew_gather(c->context, weights, &sizes.tensor, bags, 0, &c->options) == STREW_OK;
  free(shares);
  free(rounded);
  if (!is_done) free(each);
  return is_done ? each : NULL;
}

static strew_status run_embedding_bag(kernel_call *c) {
  const int64_t mode = c->arguments[BAG_MODE].integer;
  stack_tensor tokens, bags, weights;
  const bool is_weighted = read_stack_shape(&c->arguments[BAG_WEIGHTS], &weights);
  if (c->data.tensor.rank != 2 || !read_index(c, BAGS, &bags) || bags.tensor.rank != 1 ||
      !(mode == MODE_SUM || (mode == MODE_MEAN && !is_weighted)) ||
      (is_weighted && !read_values(c, BAG_WEIGHTS, &weights))) {
    return DECLINED;
  }
  int64_t *copy = read_tokens(c, BAG_PADDING, BAG_SCALES, &tokens);
  void *shares =
      copy && mode == MODE_MEAN ? weigh_for_mean(c, &bags.tensor, &weights.tensor) : NULL;
  strew_status status = DECLINED;
  if (copy && (shares || mode == MODE_SUM)) {
    status = strew_propagate(c->context, NULL, &c->data.tensor, &bags.tensor, &tokens.tensor,
                             is_weighted || shares ? &weights.tensor : NULL,
                             c->arguments[BAG_WORDS].integer, STREW_ADD, &c->options);
  }
  free(copy);
  free(shares);
  return status;
}

bool run_torch_kernel(const overload *op, torch_values *stack) {
  static strew_status (*const kernels[])(kernel_call *) = {[UNIT_ELEMENT] = run_along_axis,
                                                           [UNIT_SLICE] = run_along_axis,
                                                           [UNIT_SUBSCRIPT] = run_subscript,
                                                           [UNIT_TOKEN] = run_embedding,
                                                           [UNIT_BAGGED_TOKEN] = run_embedding_bag};
  kernel_call c;
  stack_tensor other;
  c.op = op;
  c.arguments = stack->end - op->argument_count;
  if (!read_stack_tensor(c.arguments, op->form == FORM_IN_PLACE, &c.data) ||
      c.data.tensor.rank == 0) {
    return false;
  }
  const torch_value *written = op->form == FORM_OUT ? stack->end - 1 : c.arguments;
  const bool is_in_place = op->reduce[0] && written->tensor == c.arguments->tensor;
  if (op->form == FORM_OUT &&
      (!read_stack_tensor(written, true, &other) || other.tensor.dtype != c.data.tensor.dtype ||
       (other.storage == c.data.storage && !is_in_place))) {
    return false;
  }
  const stack_tensor *out = op->form == FORM_OUT ? &other : &c.data;
  c.out = op->form == FORM_NEW ? NULL : &out->tensor;
  c.out_storage = op->form == FORM_NEW ? NULL : out->storage;
  stack_result result = {.torch_dtype = c.data.torch_dtype};
  c.options = (strew_options){.new_result = new_stack_result, .new_result_user = &result};
  if (create_torch_context(&c.context) != STREW_OK) return false;
  strew_status status = kernels[op->unit](&c);
  strew_context_destroy(c.context);
  /* PyTorch has strides of its own for an empty result. */
  bool is_done = status == STREW_OK && (c.out || result.handle);
  if (is_done) return_from_kernel(stack, op->argument_count, c.out ? written : result.handle);
  drop_stack_result(&result);
  return is_done;
}
