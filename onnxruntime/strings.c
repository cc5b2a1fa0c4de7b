/* String tensors, which strew cannot hold. It works out which element each index addresses, and
 * the text is then moved here. */
#include <stdlib.h>
#include <string.h>

#include "operator.h"

#define END (-1)

/* The strings of the data and then of the updates, numbered in that order. */
typedef struct text_table {
  char *bytes;
  size_t *starts; /* one more than there are strings */
} text_table;

static size_t element_count(const strew_tensor *tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; axis++) count *= (size_t)tensor->shape[axis];
  return count;
}

/* One spare element, so that only a failure gives NULL. */
static void *new_array(size_t count, size_t width) { return calloc(count + 1, width); }

static OrtStatus *read_text(const node_run *run, size_t data_count, size_t update_count,
                            text_table *text) {
  size_t data_bytes = 0, update_bytes = 0;
  OrtStatus *status = ort->GetStringTensorDataLength(run->values[DATA], &data_bytes);
  if (!status && update_count) {
    status = ort->GetStringTensorDataLength(run->values[UPDATES], &update_bytes);
  }
  if (status) return status;
  text->bytes = new_array(data_bytes + update_bytes, 1);
  text->starts = new_array(data_count + update_count, sizeof *text->starts);
  if (!text->bytes || !text->starts) return failure(ORT_FAIL, "out of memory");

  status = ort->GetStringTensorContent(run->values[DATA], text->bytes, data_bytes, text->starts,
                                       data_count);
  if (!status && update_count) {
    status = ort->GetStringTensorContent(run->values[UPDATES], text->bytes + data_bytes,
                                         update_bytes, text->starts + data_count, update_count);
  }
  for (size_t i = 0; i < update_count; i++) text->starts[data_count + i] += data_bytes;
  text->starts[data_count + update_count] = data_bytes + update_bytes;
  return status;
}

/* Fills `targets` with the number of each data element addressed, in the order of the updates. */
static OrtStatus *find_targets(const node_run *run, int64_t *own_numbers, strew_tensor targets) {
  strew_tensor numbered = run->inputs[DATA];
  numbered.data = own_numbers;
  numbered.dtype = targets.dtype = STREW_INT64;
  const strew_tensor *indices = &run->inputs[INDICES];
  if (run->node->def->kind == SCATTER_ND) {
    return from_strew(strew_gather_nd(run->context, &targets, &numbered, indices, 0, NULL));
  }
  return from_strew(
      strew_gather(run->context, &targets, &numbered, indices, run->node->axis, NULL));
}

/* Output element i joins the strings first[i], next[first[i]], and so on up to END. */
static OrtStatus *write_text(OrtValue *output, size_t count, const text_table *text,
                             const int64_t *first, const int64_t *next) {
  for (size_t i = 0; i < count; i++) {
    size_t length = 0;
    for (int64_t s = first[i]; s != END; s = next[s]) {
      length += text->starts[s + 1] - text->starts[s];
    }
    char *to = NULL;
    OrtStatus *status = ort->GetResizedStringTensorElementBuffer(output, i, length, &to);
    if (status) return status;
    for (int64_t s = first[i]; s != END; s = next[s]) {
      const size_t piece = text->starts[s + 1] - text->starts[s];
      memcpy(to, text->bytes + text->starts[s], piece);
      to += piece;
    }
  }
  return NULL;
}

static OrtStatus *move_text(const node_run *run, size_t data_count, size_t update_count,
                            const text_table *text, int64_t *first, int64_t *next,
                            strew_tensor addressed) {
  for (size_t i = 0; i < data_count; i++) first[i] = (int64_t)i;
  for (size_t s = 0; s < data_count + update_count; s++) next[s] = END;
  OrtStatus *status = find_targets(run, first, addressed);
  if (status) return status;
  const int64_t *targets = addressed.data;
  if (run->node->def->kind == GATHER_ELEMENTS) {
    return write_text(run->output, element_count(&addressed), text, targets, next);
  }
  if (run->node->reduce == STREW_ASSIGN) {
    for (size_t u = 0; u < update_count; u++) first[targets[u]] = (int64_t)(data_count + u);
  } else {
    /* Each goes straight after its target's own string, so going backwards leaves them in order. */
    for (size_t u = update_count; u-- > 0;) {
      next[data_count + u] = next[targets[u]];
      next[targets[u]] = (int64_t)(data_count + u);
    }
  }
  return write_text(run->output, data_count, text, first, next);
}

OrtStatus *run_on_strings(const node_run *run) {
  if (run->node->reduce != STREW_ASSIGN && run->node->reduce != STREW_ADD) {
    return failure(ORT_INVALID_ARGUMENT, "strings take only the reductions none and add");
  }
  const bool reads = run->node->def->kind == GATHER_ELEMENTS;
  strew_tensor addressed = run->inputs[reads ? INDICES : UPDATES];
  const size_t data_count = element_count(&run->inputs[DATA]);
  const size_t update_count = reads ? 0 : element_count(&addressed);

  text_table text = {0};
  int64_t *first = new_array(data_count, sizeof *first);
  int64_t *next = new_array(data_count + update_count, sizeof *next);
  addressed.data = new_array(element_count(&addressed), sizeof(int64_t));
  OrtStatus *status;
  if (!first || !next || !addressed.data) {
    status = failure(ORT_FAIL, "out of memory");
  } else {
    status = read_text(run, data_count, update_count, &text);
    if (!status) status = move_text(run, data_count, update_count, &text, first, next, addressed);
  }
  free(text.bytes);
  free(text.starts);
  free(first);
  free(next);
  free(addressed.data);
  return status;
}
