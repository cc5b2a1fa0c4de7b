/* Questions about the memory that views address. */
#ifndef STREW_CORE_VIEW_H
#define STREW_CORE_VIEW_H

#include "core/problem.h"

/* Sets `count` and zeroes the strides that cannot matter, after a change of shape. */
void strew_view_settle(strew_view *view);

/* Gives the view C-contiguous strides, and settles it. Its size must not overflow. */
void strew_view_pack(strew_view *view);

/* The view with each axis of stride 0 cut to length 1. */
strew_view strew_view_distinct(const strew_view *view);

bool strew_view_is_packed(const strew_view *view);

/* For views of one shape: whether they hold the same elements at the same positions. */
bool strew_views_coincide(const strew_view *a, const strew_view *b);

/* Whether their address ranges meet. */
bool strew_views_overlap(const strew_view *a, const strew_view *b);

/* Exact, except that interleaved strides too tangled to decide quickly count as overlap. */
bool strew_view_overlaps_itself(const strew_view *view);

#endif
