/* strew's own exp and log, for the Dask adapter, which takes logsumexp apart. */
#ifndef STREW_BINDING_EXP_LOG_H
#define STREW_BINDING_EXP_LOG_H

#include "common.h"

extern PyMethodDef exp_log_methods[];

#endif
