/* The library's entry point, and the operators that it declares to the runtime. */
#include <pthread.h>
#include <stdlib.h>

#include "operator.h"

/* ONNX Runtime 1.18, the first that lets a custom operator work in place. */
#define API_VERSION 18
#define MAX_THREADS 1024
#define THREADS_KEY "strew.threads"
#define REGISTERED_KEY "strew.registered"
#define COUNT(array) (sizeof(array) / sizeof *(array))

const OrtApi *ort;

static const char *const names[] = {
    [SCATTER_ELEMENTS] = "ScatterElements",
    [SCATTER_ND] = "ScatterND",
    [GATHER_ELEMENTS] = "GatherElements",
};

/* A custom operator replaces the built-in's schema, so a type missing here would stop a model from
 * loading. ONNX also allows complex tensors, but the runtime has none. */
static const element_type value_types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, STREW_FLOAT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, STREW_FLOAT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, STREW_FLOAT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, STREW_BFLOAT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, STREW_INT8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, STREW_INT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, STREW_INT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, STREW_INT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, STREW_UINT8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, STREW_UINT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, STREW_UINT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, STREW_UINT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, STREW_BOOL},
    {.onnx = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING},
};

static const element_type index_types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, STREW_INT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, STREW_INT32},
};

static const char *get_name(const OrtCustomOp *op) { return names[operator_of(op)->kind]; }

static const char *get_provider(const OrtCustomOp *op) {
  (void)op;
  return "CPUExecutionProvider";
}

static size_t get_input_count(const OrtCustomOp *op) { return input_count(operator_of(op)->kind); }

static size_t get_output_count(const OrtCustomOp *op) {
  (void)op;
  return 1;
}

/* Serves for the output too, whose position is that of the data. */
static ONNXTensorElementDataType get_type(const OrtCustomOp *op, size_t position) {
  return position == INDICES ? operator_of(op)->indices.onnx : operator_of(op)->values.onnx;
}

static OrtCustomOpInputOutputCharacteristic get_required(const OrtCustomOp *op, size_t position) {
  (void)op, (void)position;
  return INPUT_OUTPUT_REQUIRED;
}

static OrtMemType get_memory_type(const OrtCustomOp *op, size_t position) {
  (void)op, (void)position;
  return OrtMemTypeDefault;
}

/* The output may take over the data's memory when no later node reads it. */
static size_t get_in_place(int **inputs, int **outputs) {
  static int first = 0;
  *inputs = *outputs = &first;
  return 1;
}

static void release_in_place(int *inputs, int *outputs) { (void)inputs, (void)outputs; }

static const OrtCustomOp callbacks = {
    .version = API_VERSION,
    .GetName = get_name,
    .GetExecutionProviderType = get_provider,
    .GetInputTypeCount = get_input_count,
    .GetOutputTypeCount = get_output_count,
    .GetInputType = get_type,
    .GetOutputType = get_type,
    .GetInputCharacteristic = get_required,
    .GetOutputCharacteristic = get_required,
    .GetInputMemoryType = get_memory_type,
    .InferOutputShapeFn = infer_shape,
    .CreateKernelV2 = create_kernel,
    .KernelComputeV2 = run_kernel,
    .KernelDestroy = free,
    .ReleaseMayInplace = release_in_place,
};

/* Sessions point into these and never say when they are done, so one is kept for good for each
 * pool size asked for. */
typedef struct operator_set {
  OrtCustomOpDomain *domain;
  operator_def defs[COUNT(names) * COUNT(value_types) * COUNT(index_types)];
} operator_set;

static operator_set *sets[MAX_THREADS + 1];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static OrtStatus *create_set(int64_t threads) {
  operator_set *set = calloc(1, sizeof *set);
  if (!set) return failure(ORT_FAIL, "out of memory");
  /* Only the empty name replaces built-ins; its synonym "ai.onnx" is silently ignored. */
  OrtStatus *status = ort->CreateCustomOpDomain("", &set->domain);
  for (size_t i = 0; !status && i < COUNT(set->defs); i++) {
    operator_def *def = &set->defs[i];
    *def = (operator_def){
        .base = callbacks,
        .kind = (operator_kind)(i / COUNT(index_types) / COUNT(value_types)),
        .values = value_types[i / COUNT(index_types) % COUNT(value_types)],
        .indices = index_types[i % COUNT(index_types)],
        .threads = threads,
    };
    if (def->kind != GATHER_ELEMENTS) def->base.GetMayInplace = get_in_place;
    status = ort->CustomOpDomain_Add(set->domain, &def->base);
  }
  if (status) {
    ort->ReleaseCustomOpDomain(set->domain);
    free(set);
  } else {
    sets[threads] = set;
  }
  return status;
}

/* The runtime does not tell a library how many threads a session has, so the caller may. */
static OrtStatus *read_threads(const OrtSessionOptions *options, int64_t *threads) {
  int present = 0;
  OrtStatus *status = ort->HasSessionConfigEntry(options, THREADS_KEY, &present);
  if (status || !present) return status;
  char text[16] = "", *end;
  size_t size = sizeof text;
  /* A value too long to fit leaves the text empty, which is refused below. */
  ort->ReleaseStatus(ort->GetSessionConfigEntry(options, THREADS_KEY, text, &size));
  *threads = strtol(text, &end, 10);
  if (end != text && !*end && *threads >= 0 && *threads <= MAX_THREADS) return NULL;
  return failure(ORT_INVALID_ARGUMENT, THREADS_KEY " must be an integer from 0 to 1024");
}

static OrtStatus *add_operators(OrtSessionOptions *options) {
  /* A session refuses to start if it is given one domain twice. */
  int registered = 0;
  OrtStatus *status = ort->HasSessionConfigEntry(options, REGISTERED_KEY, &registered);
  if (status || registered) return status;
  int64_t threads = 0;
  status = read_threads(options, &threads);
  if (status) return status;
  if (!sets[threads]) status = create_set(threads);
  if (status) return status;
  status = ort->AddCustomOpDomain(options, sets[threads]->domain);
  if (status) return status;
  return ort->AddSessionConfigEntry(options, REGISTERED_KEY, "1");
}

__attribute__((visibility("default"))) OrtStatus *RegisterCustomOps(OrtSessionOptions *options,
                                                                    const OrtApiBase *base) {
  const OrtApi *api = base->GetApi(API_VERSION);
  if (!api)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "strew needs ONNX Runtime 1.18 or later");
  pthread_mutex_lock(&lock);
  if (!ort) ort = api;
  OrtStatus *status = add_operators(options);
  pthread_mutex_unlock(&lock);
  return status;
}
