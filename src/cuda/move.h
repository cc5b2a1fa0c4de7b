/* The strategies that only move bytes, and so depend on no data type. */
#ifndef STREW_CUDA_MOVE_H
#define STREW_CUDA_MOVE_H

#include "cuda/groups.h"

namespace strew {

/* `from` may be one element on the host. */
void copy(const Call &call, const strew_view &to, const strew_view &from);

void run_gather(Job &job);

/* Each site assigns its slice. Right only if the sites that meet in a cell bring the same value. */
void run_direct(Job &job);

/* An atomic max finds each key's last site, which alone is written. */
void run_winner(Job &job);

void assign_last_of_each(Job &job, const Groups &groups);

/* Sets every cell that a site hits to `element`. */
void fill_sites(const Job &job, const Sites &sites, const void *element);

} // namespace strew

#endif
