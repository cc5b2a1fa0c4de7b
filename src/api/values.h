/* Gives values the type and the byte order that a call needs. */
#ifndef STREW_API_VALUES_H
#define STREW_API_VALUES_H

#include "api/request.h"

/* Replaces the request's values by a copy, unless they have the data's type and this byte order
 * already. A value that does not fit that type is an error only if an update uses it. */
strew_status strew_convert_values(strew_request *request, const strew_byte_order *order);

#endif
