/* The part of ONNX Runtime's C ABI that this library uses, under the runtime's own names. Its
 * tables only ever grow at the end, so no header of the runtime's is needed to build for all its
 * later releases. tests/onnxruntime/test_abi.py compares every line here with such a header. */
#ifndef STREW_ONNXRUNTIME_RUNTIME_ABI_H
#define STREW_ONNXRUNTIME_RUNTIME_ABI_H

#include <stddef.h>
#include <stdint.h>

typedef struct OrtApi OrtApi;
typedef struct OrtApiBase OrtApiBase;
typedef struct OrtCustomOp OrtCustomOp;
typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtShapeInferContext OrtShapeInferContext;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtValue OrtValue;

typedef enum ONNXTensorElementDataType {
  ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT = 1,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 = 2,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 = 3,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16 = 4,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 = 5,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 = 6,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 = 7,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING = 8,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL = 9,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 = 10,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE = 11,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32 = 12,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 = 13,
  ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 = 16,
} ONNXTensorElementDataType;

typedef enum OrtErrorCode { ORT_FAIL = 1, ORT_INVALID_ARGUMENT = 2 } OrtErrorCode;

/* The negative value is not used, but makes the type signed, as the runtime's is. */
typedef enum OrtMemType { OrtMemTypeCPUInput = -2, OrtMemTypeDefault = 0 } OrtMemType;

typedef enum OrtCustomOpInputOutputCharacteristic {
  INPUT_OUTPUT_REQUIRED = 0
} OrtCustomOpInputOutputCharacteristic;

/* Stands for a table's entries from number `first` to number `last`, which are of no use here. */
#define UNUSED_ENTRIES(first, last) void (*unused_##first[(last) - (first) + 1])(void)

struct OrtApiBase {
  const OrtApi *(*GetApi)(uint32_t version);
};

struct OrtApi {
  OrtStatus *(*CreateStatus)(OrtErrorCode, const char *message);
  UNUSED_ENTRIES(1, 25);
  OrtStatus *(*CreateCustomOpDomain)(const char *name, OrtCustomOpDomain **);
  OrtStatus *(*CustomOpDomain_Add)(OrtCustomOpDomain *, const OrtCustomOp *);
  OrtStatus *(*AddCustomOpDomain)(OrtSessionOptions *, OrtCustomOpDomain *);
  UNUSED_ENTRIES(29, 50);
  OrtStatus *(*GetTensorMutableData)(OrtValue *, void **);
  UNUSED_ENTRIES(52, 52);
  OrtStatus *(*GetStringTensorDataLength)(const OrtValue *, size_t *bytes);
  OrtStatus *(*GetStringTensorContent)(const OrtValue *, void *text, size_t bytes, size_t *starts,
                                       size_t count);
  UNUSED_ENTRIES(55, 56);
  OrtStatus *(*CreateTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo **);
  OrtStatus *(*SetTensorElementType)(OrtTensorTypeAndShapeInfo *, ONNXTensorElementDataType);
  OrtStatus *(*SetDimensions)(OrtTensorTypeAndShapeInfo *, const int64_t *lengths, size_t rank);
  OrtStatus *(*GetTensorElementType)(const OrtTensorTypeAndShapeInfo *,
                                     ONNXTensorElementDataType *);
  OrtStatus *(*GetDimensionsCount)(const OrtTensorTypeAndShapeInfo *, size_t *rank);
  OrtStatus *(*GetDimensions)(const OrtTensorTypeAndShapeInfo *, int64_t *lengths, size_t rank);
  OrtStatus *(*GetSymbolicDimensions)(const OrtTensorTypeAndShapeInfo *, const char **names,
                                      size_t rank);
  UNUSED_ENTRIES(64, 64);
  OrtStatus *(*GetTensorTypeAndShape)(const OrtValue *, OrtTensorTypeAndShapeInfo **);
  UNUSED_ENTRIES(66, 85);
  OrtStatus *(*KernelInfoGetAttribute_int64)(const OrtKernelInfo *, const char *name, int64_t *);
  OrtStatus *(*KernelInfoGetAttribute_string)(const OrtKernelInfo *, const char *name, char *text,
                                              size_t *bytes);
  UNUSED_ENTRIES(88, 89);
  OrtStatus *(*KernelContext_GetInput)(const OrtKernelContext *, size_t position,
                                       const OrtValue **);
  OrtStatus *(*KernelContext_GetOutput)(OrtKernelContext *, size_t position, const int64_t *lengths,
                                        size_t rank, OrtValue **);
  UNUSED_ENTRIES(92, 92);
  void (*ReleaseStatus)(OrtStatus *);
  UNUSED_ENTRIES(94, 98);
  void (*ReleaseTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo *);
  UNUSED_ENTRIES(100, 100);
  void (*ReleaseCustomOpDomain)(OrtCustomOpDomain *);
  UNUSED_ENTRIES(102, 129);
  OrtStatus *(*AddSessionConfigEntry)(OrtSessionOptions *, const char *key, const char *text);
  UNUSED_ENTRIES(131, 236);
  OrtStatus *(*HasSessionConfigEntry)(const OrtSessionOptions *, const char *key, int *is_present);
  OrtStatus *(*GetSessionConfigEntry)(const OrtSessionOptions *, const char *key, char *text,
                                      size_t *bytes);
  UNUSED_ENTRIES(239, 251);
  OrtStatus *(*GetResizedStringTensorElementBuffer)(OrtValue *, size_t element, size_t bytes,
                                                    char **text);
  UNUSED_ENTRIES(253, 267);
  OrtStatus *(*ShapeInferContext_GetInputTypeShape)(const OrtShapeInferContext *, size_t position,
                                                    OrtTensorTypeAndShapeInfo **);
  UNUSED_ENTRIES(269, 269);
  OrtStatus *(*ShapeInferContext_SetOutputTypeShape)(const OrtShapeInferContext *, size_t position,
                                                     const OrtTensorTypeAndShapeInfo *);
  OrtStatus *(*SetSymbolicDimensions)(OrtTensorTypeAndShapeInfo *, const char **names, size_t rank);
  UNUSED_ENTRIES(272, 273);
  OrtStatus *(*KernelContext_ParallelFor)(const OrtKernelContext *,
                                          void (*task)(void *user, size_t i), size_t count,
                                          size_t batches, void *user);
};

/* The library fills in this table, and the runtime reads as much of it as `version` has. So it is
 * declared to the end of version 18, and an unused entry is null. */
struct OrtCustomOp {
  uint32_t version;
  UNUSED_ENTRIES(0, 0);
  const char *(*GetName)(const OrtCustomOp *);
  const char *(*GetExecutionProviderType)(const OrtCustomOp *);
  ONNXTensorElementDataType (*GetInputType)(const OrtCustomOp *, size_t position);
  size_t (*GetInputTypeCount)(const OrtCustomOp *);
  ONNXTensorElementDataType (*GetOutputType)(const OrtCustomOp *, size_t position);
  size_t (*GetOutputTypeCount)(const OrtCustomOp *);
  UNUSED_ENTRIES(7, 7);
  void (*KernelDestroy)(void *kernel);
  OrtCustomOpInputOutputCharacteristic (*GetInputCharacteristic)(const OrtCustomOp *,
                                                                 size_t position);
  OrtCustomOpInputOutputCharacteristic (*GetOutputCharacteristic)(const OrtCustomOp *,
                                                                  size_t position);
  OrtMemType (*GetInputMemoryType)(const OrtCustomOp *, size_t position);
  UNUSED_ENTRIES(12, 15);
  OrtStatus *(*CreateKernelV2)(const OrtCustomOp *, const OrtApi *, const OrtKernelInfo *,
                               void **kernel);
  OrtStatus *(*KernelComputeV2)(void *kernel, OrtKernelContext *);
  OrtStatus *(*InferOutputShapeFn)(const OrtCustomOp *, OrtShapeInferContext *);
  UNUSED_ENTRIES(19, 20);
  size_t (*GetMayInplace)(int **inputs, int **outputs);
  void (*ReleaseMayInplace)(int *inputs, int *outputs);
  size_t (*GetAliasMap)(int **inputs, int **outputs);
  void (*ReleaseAliasMap)(int *inputs, int *outputs);
};

#endif
