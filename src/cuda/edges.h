/* Runs an edge problem, with a thread for each result. */
#ifndef STREW_CUDA_EDGES_H
#define STREW_CUDA_EDGES_H

#include "cuda/exec/device.h"

namespace strew {

void run_edges(const Device &device, const strew_edge_problem &problem);

} // namespace strew

#endif
