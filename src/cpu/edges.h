/* Runs an edge problem. No results meet, so threads take equal parts of them. */
#ifndef STREW_CPU_EDGES_H
#define STREW_CPU_EDGES_H

#include "core/backend.h"

strew_status strew_cpu_run_edges(const strew_env *env, const strew_edge_problem *problem);

#endif
