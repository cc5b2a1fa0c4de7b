/* The arguments that only segment_reduce has. */
#ifndef STREW_BINDING_STATISTICS_H
#define STREW_BINDING_STATISTICS_H

#include "call.h"

/* Reads them into the options, once `src` has been loaded as the data. If the result has another
 * type, the data then takes that, since `out`, `fill` and new results all follow the data. */
bool read_statistics(call *c, bool src_is_untyped);

/* Describes `src` in its own type again. `converted` may come to hold it. */
bool load_src(call *c, operand *converted, strew_tensor *src);

#endif
