/* What the parts of the ONNX Runtime library share. */
#ifndef STREW_ONNXRUNTIME_OPERATOR_H
#define STREW_ONNXRUNTIME_OPERATOR_H

#include "runtime_abi.h"
#include "strew.h"

/* The runtime's functions, set when the library is first registered. */
extern const OrtApi *ort;

typedef enum operator_kind { SCATTER_ELEMENTS, SCATTER_ND, GATHER_ELEMENTS } operator_kind;

/* Positions of a node's inputs. GatherElements has no updates. */
enum { DATA, INDICES, UPDATES, MAX_INPUTS };

typedef struct element_type {
  ONNXTensorElementDataType onnx;
  strew_dtype dtype; /* zero for strings */
} element_type;

/* One operator for one pair of types. */
typedef struct operator_def {
  OrtCustomOp base; /* first, because the runtime hands this pointer back */
  operator_kind kind;
  element_type values, indices;
  int64_t threads; /* the size of the session's pool, or 0 if unknown */
} operator_def;

static inline const operator_def *operator_of(const OrtCustomOp *op) {
  return (const operator_def *)op;
}

static inline size_t input_count(operator_kind kind) { return kind == GATHER_ELEMENTS ? 2 : 3; }

/* The input whose shape the output has. */
static inline size_t shaping_input(operator_kind kind) {
  return kind == GATHER_ELEMENTS ? INDICES : DATA;
}

/* One node of a model. */
typedef struct node_kernel {
  const operator_def *def;
  int64_t axis;
  strew_reduce reduce;
} node_kernel;

/* One run of a node, with its shapes checked as far as strew would not check them. */
typedef struct node_run {
  const node_kernel *node;
  strew_context *context;
  const OrtValue *values[MAX_INPUTS];
  strew_tensor inputs[MAX_INPUTS]; /* for strings, only the shape is set */
  int64_t shapes[MAX_INPUTS][STREW_MAX_RANK];
  OrtValue *output;
} node_run;

/* errors.c */
OrtStatus *failure(OrtErrorCode code, const char *message);
OrtStatus *from_strew(strew_status status); /* NULL for STREW_OK */

/* shapes.c */
OrtStatus *infer_shape(const OrtCustomOp *op, OrtShapeInferContext *context);

/* kernel.c */
OrtStatus *create_kernel(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info,
                         void **kernel);
OrtStatus *run_kernel(void *kernel, OrtKernelContext *runtime);

/* strings.c */
OrtStatus *run_on_strings(const node_run *run);

#endif
