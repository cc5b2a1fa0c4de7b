/* Shape inference, which a custom operator takes over along with the kernel. */
#include <stdatomic.h>
#include <stdio.h>

#include "operator.h"

/* The runtime records a nameless unknown length as the number -1, and then folds that number into
 * Shape, Concat and the like. So each gets a name, which must be new: equal names promise equal
 * lengths. */
static OrtStatus *name_unknown_lengths(OrtTensorTypeAndShapeInfo *shape, size_t rank,
                                       const OrtTensorTypeAndShapeInfo *source) {
  static atomic_ullong next_name;
  int64_t lengths[STREW_MAX_RANK];
  const char *names[STREW_MAX_RANK];
  char new_names[STREW_MAX_RANK][32];
  OrtStatus *status = ort->GetDimensions(source, lengths, rank);
  if (!status) status = ort->GetSymbolicDimensions(source, names, rank);
  if (status) return status;
  for (size_t axis = 0; axis < rank; axis++) {
    if (lengths[axis] >= 0 || names[axis][0]) continue;
    snprintf(new_names[axis], sizeof new_names[axis], "strew_%llu", next_name++);
    names[axis] = new_names[axis];
  }
  status = ort->SetDimensions(shape, lengths, rank);
  return status ? status : ort->SetSymbolicDimensions(shape, names, rank);
}

OrtStatus *infer_shape(const OrtCustomOp *op, OrtShapeInferContext *context) {
  /* `op` is the first operator of this name whatever the node's types, so the data gives those. */
  const size_t shaping = shaping_input(operator_of(op)->kind);
  OrtTensorTypeAndShapeInfo *data, *source; /* the context's own */
  ONNXTensorElementDataType type;
  size_t rank = 0;
  OrtStatus *status = ort->ShapeInferContext_GetInputTypeShape(context, DATA, &data);
  if (!status) status = ort->GetTensorElementType(data, &type);
  if (!status) status = ort->ShapeInferContext_GetInputTypeShape(context, shaping, &source);
  if (!status) status = ort->GetDimensionsCount(source, &rank);
  /* An unknown rank is reported as 0, which these operators never have. */
  if (status || rank == 0 || rank > STREW_MAX_RANK) return status;

  OrtTensorTypeAndShapeInfo *shape;
  status = ort->CreateTensorTypeAndShapeInfo(&shape);
  if (status) return status;
  status = ort->SetTensorElementType(shape, type);
  if (!status) status = name_unknown_lengths(shape, rank, source);
  if (!status) status = ort->ShapeInferContext_SetOutputTypeShape(context, 0, shape);
  ort->ReleaseTensorTypeAndShapeInfo(shape);
  return status;
}
