/* Turns a described request into a problem. Nothing here can fail, allocate or write. */
#ifndef STREW_API_LOWER_H
#define STREW_API_LOWER_H

#include "api/request.h"

/* A problem, with what it points to. */
typedef struct strew_lowered {
  /* No value meets a cell, so no back end is needed. Only the problem's outputs are then set. */
  bool is_empty;
  strew_term source;
  int64_t mask_steps[STREW_MAX_RANK];
  strew_problem problem;
} strew_lowered;

void strew_lower_gather(const strew_request *request, const strew_view *out, bool out_is_new,
                        strew_lowered *lowered);
void strew_lower_scatter(const strew_request *request, const strew_view *out, bool out_is_new,
                         bool in_place, strew_lowered *lowered);

#endif
