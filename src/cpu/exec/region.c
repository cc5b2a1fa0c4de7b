#include "cpu/exec/region.h"

#include "cpu/exec/transaction.h"

strew_region strew_region_of(const strew_job *job, const strew_place *batch, int64_t first_key,
                             int64_t end_key, const strew_loop *across, int64_t first_column,
                             int64_t end_column) {
  int64_t offset = batch->target + first_key * job->key_stride + first_column * across->target;
  /* A lone column may have any step, and this one makes it count as packed. */
  int64_t step = across->count > 1 ? across->target : job->element_bytes;
  strew_region region = {.target = {job->target + offset, job->key_stride, step},
                         .first_key = first_key,
                         .key_count = end_key - first_key,
                         .width = end_column - first_column,
                         .value_offset = first_column * across->values,
                         .first_column = first_column,
                         .weight_offset = batch->weights,
                         .is_lanes = across != job->row};
  if (job->transaction->copies_in) {
    int64_t stride = job->problem->terms[0].data_stride;
    offset = batch->data + first_key * stride + first_column * across->data;
    region.data = (strew_plane){job->problem->data->data + offset, stride, across->data};
  }
  return region;
}

strew_region strew_part_of_region(const strew_region *region, int64_t first, int64_t count) {
  strew_region part = *region;
  part.target.at += first * part.target.stride;
  if (part.data.at) part.data.at += first * part.data.stride;
  part.first_key += first;
  part.key_count = count;
  return part;
}

void strew_region_copy(const strew_job *job, const strew_region *region, strew_plane to,
                       strew_plane from, bool nontemporal) {
  job->executor.kernels->planes->copy(to, from, region->key_count, region->width,
                                      job->element_bytes, nontemporal);
}

void strew_region_copy_in(const strew_job *job, const strew_region *region, bool nontemporal) {
  if (region->data.at) strew_region_copy(job, region, region->target, region->data, nontemporal);
}

void strew_region_back_up(const strew_job *job, const strew_region *region, strew_plane cells) {
  if (!job->transaction->backup) return;
  strew_plane backup = region->target;
  backup.at = job->transaction->backup + (region->target.at - job->problem->out->data);
  strew_region_copy(job, region, backup, cells, true);
}

void strew_region_prefetch(const strew_job *job, const strew_region *region) {
  int64_t bytes = strew_mul_saturate(region->key_count, job->row_bytes);
  if (bytes > job->executor.thresholds.core_bytes || region->data.at ||
      strew_batch_work(job) < bytes / 2 || region->target.stride != job->row_bytes) {
    return;
  }
  for (int64_t at = 0; at < bytes; at += STREW_LINE_BYTES)
    __builtin_prefetch(region->target.at + at);
}
