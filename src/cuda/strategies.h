/* The ways to run a problem, besides those of move.h, and the choice among them. */
#ifndef STREW_CUDA_STRATEGIES_H
#define STREW_CUDA_STRATEGIES_H

#include "cuda/job.h"

namespace strew {

/* Chooses a strategy, and runs it. */
void run(Call &call, strew_problem &problem);

/* Sorts the sites by key, and reduces each group. It can run any scatter. */
void run_sorted(Job &job);

/* The same, with the groups that a plan holds. */
bool can_run_planned(const Job &job);
void run_planned(Job &job);

/* One atomic for each element, behind a cache in shared memory. */
bool can_run_atomic(const Job &job);
void run_atomic(Job &job);

/* One atomic for every four float32 elements. */
bool can_run_vector_atomic(const Job &job);
void run_vector_atomic(Job &job);

/* A thread for each lane and element of the slice applies its updates one by one. */
bool can_run_lanes(const Job &job);
void run_lanes(Job &job);

} // namespace strew

#endif
