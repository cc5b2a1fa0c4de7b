#include "cpu/exec/feed.h"

strew_update_list strew_list_tile(const strew_job *job, const strew_tiling *tiling,
                                  const strew_tile *tile, int64_t first) {
  strew_offsets offsets = tiling->values;
  int64_t offset = tile->span.at.values + strew_skip_offsets(&offsets, tile->span.phase);
  return (strew_update_list){.keys = tile->keys,
                             .positions = offsets.list,
                             .count = tile->span.count,
                             .values = job->problem->values + offset,
                             .stride = offsets.list ? 1 : offsets.stride,
                             .first = first};
}

/* Returns false if `extent` is not 0 and a key lies outside it. */
static bool select_checked(const strew_job *job, const strew_update_list *list, int64_t first_key,
                           int64_t key_count, int64_t extent, strew_selection *selection) {
  strew_update_list *own = &selection->list;
  *own = *list;
  own->keys = selection->keys;
  own->positions = selection->positions;
  own->end_position = list->positions ? 0 : list->count;
  own->keys_are_index = false;
  own->count = job->executor.kernels->lists->select(
      selection->keys, selection->positions, list->keys, list->count, first_key, key_count, extent);
  for (int64_t i = 0; list->positions && i < own->count; i++) {
    selection->positions[i] = list->positions[selection->positions[i]];
  }
  return own->count >= 0;
}

void strew_select(const strew_job *job, const strew_update_list *list, int64_t first_key,
                  int64_t key_count, strew_selection *selection) {
  select_checked(job, list, first_key, key_count, 0, selection);
}

static bool apply_own_checked(const strew_job *job, strew_accumulation *totals,
                              const strew_update_list *list, int64_t extent) {
  strew_selection own;
  if (!select_checked(job, list, totals->updates.first_key, totals->updates.key_count, extent,
                      &own)) {
    return false;
  }
  if (own.list.count > 0) strew_apply(job, totals, &own.list);
  return true;
}

void strew_apply_own(const strew_job *job, strew_accumulation *totals,
                     const strew_update_list *list) {
  if (job->problem->gathers) {
    totals->updates.nontemporal = false; /* The fill brings the results' lines into the cache. */
    strew_apply_fill(job, totals, list);
  }
  apply_own_checked(job, totals, list, 0);
}

/* Hands the index to the kernels as it is, since they check each key anyway. Returns how many
 * updates got through before one that needs decoding. */
static int64_t feed_undecoded(const strew_job *job, strew_accumulation *totals,
                              const strew_place *batch, int64_t first, int64_t end, bool filters) {
  const strew_term *term = job->problem->terms;
  const strew_tiling *tiling = &job->tiling;
  strew_span span;
  int64_t run = strew_seek_span(tiling, batch, first, end, &span);
  const char *index = term->index + span.at.index[0];
  if (!strew_is_key_list(term, index, tiling->index[0])) return 0;
  strew_update_list list = {.keys = (const int64_t *)index,
                            .count = filters ? span.count : run,
                            .values = job->problem->values + span.at.values,
                            .stride = tiling->values.stride,
                            .first = first,
                            .keys_are_index = true};
  if (!filters) return strew_apply(job, totals, &list);
  return apply_own_checked(job, totals, &list, job->key_count) ? list.count : 0;
}

void strew_feed(const strew_job *job, strew_accumulation *totals, const strew_place *batch,
                int64_t first, int64_t end, bool filters) {
  bool may_skip_decoding = job->problem->term_count == 1 && job->tiling.period == 1 &&
                           (!job->sources || (filters && !job->sources_drop));
  /* After a tile that needed decoding, the next is likely to need it too. */
  for (bool decodes = !may_skip_decoding; first < end;) {
    int64_t done = decodes ? 0 : feed_undecoded(job, totals, batch, first, end, filters);
    first += done;
    if (done > 0) continue;
    strew_tile tile;
    strew_read_tile(job, batch, first, end, &tile);
    strew_update_list list = strew_list_tile(job, &job->tiling, &tile, first);
    if (filters || tile.has_drops) {
      strew_apply_own(job, totals, &list);
    } else {
      strew_apply(job, totals, &list);
    }
    first += list.count;
    decodes = !may_skip_decoding || tile.keys == tile.buffer;
  }
}
