/* Assigns and gathers elements of any size, as rows of words along one more axis. */
#ifndef STREW_API_WORDS_H
#define STREW_API_WORDS_H

#include "api/request.h"

/* Each takes a request and an output whose shapes have been checked in whole elements, and runs
 * them with that axis added. */
strew_status strew_read_words(strew_request *request, const strew_view *out, bool out_is_new,
                              strew_run_fn *run);
strew_status strew_write_words(strew_request *request, const strew_view *out, bool out_is_new,
                               strew_run_fn *run);

#endif
