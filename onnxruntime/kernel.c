/* Runs one node: reads its attributes and inputs, and calls strew on the runtime's threads. */
#include <stdlib.h>
#include <string.h>

#include "operator.h"

static OrtStatus *read_reduction(const OrtKernelInfo *info, strew_reduce *reduce) {
  size_t size = 0;
  OrtStatus *absent = ort->KernelInfoGetAttribute_string(info, "reduction", NULL, &size);
  if (absent) {
    ort->ReleaseStatus(absent);
    return NULL;
  }
  char *name = malloc(size);
  if (!name) return failure(ORT_FAIL, "out of memory");
  OrtStatus *status = ort->KernelInfoGetAttribute_string(info, "reduction", name, &size);
  if (!status) status = from_strew(strew_parse_reduce(name, reduce));
  free(name);
  return status;
}

OrtStatus *create_kernel(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info,
                         void **kernel) {
  node_kernel node = {.def = operator_of(op), .axis = 0, .reduce = STREW_ASSIGN};
  /* An absent attribute is an error that leaves the default in place. */
  api->ReleaseStatus(api->KernelInfoGetAttribute_int64(info, "axis", &node.axis));
  OrtStatus *status = read_reduction(info, &node.reduce);
  if (status) return status;
  *kernel = malloc(sizeof node);
  if (!*kernel) return failure(ORT_FAIL, "out of memory");
  memcpy(*kernel, &node, sizeof node);
  return NULL;
}

static OrtStatus *read_input(node_run *run, const OrtKernelContext *runtime, size_t input) {
  OrtTensorTypeAndShapeInfo *info;
  OrtStatus *status = ort->KernelContext_GetInput(runtime, input, &run->values[input]);
  if (!status) status = ort->GetTensorTypeAndShape(run->values[input], &info);
  if (status) return status;
  size_t rank = 0;
  status = ort->GetDimensionsCount(info, &rank);
  if (!status && rank > STREW_MAX_RANK) {
    status = failure(ORT_INVALID_ARGUMENT, "an input has more than 32 axes");
  }
  if (!status) status = ort->GetDimensions(info, run->shapes[input], rank);
  ort->ReleaseTensorTypeAndShapeInfo(info);

  const operator_def *def = run->node->def;
  strew_tensor *tensor = &run->inputs[input];
  tensor->dtype = input == INDICES ? def->indices.dtype : def->values.dtype;
  tensor->rank = (int32_t)rank;
  tensor->shape = run->shapes[input];
  if (status || !tensor->dtype) return status;
  return ort->GetTensorMutableData((OrtValue *)run->values[input], &tensor->data);
}

/* strew would take scalar or oversized updates, which in a model are a mistake. */
static OrtStatus *check_updates(const node_run *run) {
  const strew_tensor *data = &run->inputs[DATA], *indices = &run->inputs[INDICES];
  const strew_tensor *updates = &run->inputs[UPDATES];
  int32_t leading = indices->rank;
  int64_t trailing = 0;
  const char *rule = "updates must have the shape of indices";
  if (run->node->def->kind == SCATTER_ND) {
    if (indices->rank == 0) return failure(ORT_INVALID_ARGUMENT, "indices must have an axis");
    leading--;
    trailing = data->rank - indices->shape[leading];
    if (trailing < 0) {
      return failure(ORT_INVALID_ARGUMENT, "an index tuple is longer than the rank of data");
    }
    rule = "updates must have the shape indices.shape[:-1] + data.shape[indices.shape[-1]:]";
  }
  if (updates->rank == leading + trailing &&
      memcmp(updates->shape, indices->shape, (size_t)leading * sizeof(int64_t)) == 0 &&
      memcmp(updates->shape + leading, data->shape + data->rank - trailing,
             (size_t)trailing * sizeof(int64_t)) == 0) {
    return NULL;
  }
  return failure(ORT_INVALID_ARGUMENT, rule);
}

typedef struct task_call {
  strew_task_fn task;
  void *argument;
} task_call;

static void run_task(void *user, size_t i) {
  const task_call *call = user;
  call->task(call->argument, (int64_t)i);
}

static void parallel_for(void *runtime, int64_t count, strew_task_fn task, void *argument) {
  task_call call = {task, argument};
  OrtStatus *refusal = ort->KernelContext_ParallelFor(runtime, run_task, (size_t)count, 0, &call);
  if (!refusal) return;
  /* It fails before starting any task, and strew goes on to read what the tasks write. */
  ort->ReleaseStatus(refusal);
  for (int64_t i = 0; i < count; i++) task(argument, i);
}

static void *output_memory(void *memory, const strew_tensor *result) {
  (void)result;
  return memory;
}

static OrtStatus *run_on_numbers(const node_run *run) {
  /* Nobody sees the output of a failed run. Offered as a new result, it spares strew the pass that
   * checks the index before anything is written. */
  strew_options options = {.new_result = output_memory};
  OrtStatus *status = ort->GetTensorMutableData(run->output, &options.new_result_user);
  if (status) return status;

  const node_kernel *node = run->node;
  const strew_tensor *data = &run->inputs[DATA], *indices = &run->inputs[INDICES];
  const strew_tensor *updates = &run->inputs[UPDATES];
  if (node->def->kind == GATHER_ELEMENTS) {
    return from_strew(strew_gather(run->context, NULL, data, indices, node->axis, &options));
  }
  const strew_tensor *out = options.new_result_user == data->data ? data : NULL;
  if (node->def->kind == SCATTER_ND) {
    return from_strew(
        strew_scatter_nd(run->context, out, data, indices, updates, node->reduce, &options));
  }
  return from_strew(
      strew_scatter(run->context, out, data, indices, updates, node->axis, node->reduce, &options));
}

OrtStatus *run_kernel(void *kernel, OrtKernelContext *runtime) {
  node_run run = {.node = kernel};
  const operator_def *def = run.node->def;
  OrtStatus *status = NULL;
  for (size_t input = 0; !status && input < input_count(def->kind); input++) {
    status = read_input(&run, runtime, input);
  }
  if (!status && def->kind != GATHER_ELEMENTS) status = check_updates(&run);
  if (status) return status;
  const strew_tensor *like = &run.inputs[shaping_input(def->kind)];
  status = ort->KernelContext_GetOutput(runtime, 0, like->shape, (size_t)like->rank, &run.output);
  if (status) return status;

  /* A session may run one node on several threads at once, so each run has its own context. */
  const strew_context_options options = {
      .threads = def->threads, .parallel_for = parallel_for, .parallel_for_user = runtime};
  status = from_strew(strew_context_create(&options, &run.context));
  if (status) return status;
  status = def->values.dtype ? run_on_numbers(&run) : run_on_strings(&run);
  strew_context_destroy(run.context);
  return status;
}
