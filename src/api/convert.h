/* Converts runs of packed elements in host memory. They need not be aligned. */
#ifndef STREW_API_CONVERT_H
#define STREW_API_CONVERT_H

#include "api/frontend.h"

/* strew_converts must allow the types. A float is rounded once. Returns whether every
 * integer fitted; one that did not keeps its low bits. */
bool strew_convert_elements(char *to, strew_dtype to_type, const char *from, strew_dtype from_type,
                            int64_t count);

/* Copies the elements with the reversed fields of `order` turned round, which serves both to
 * leave that byte order and to enter it. `to` may be `from`. */
void strew_swap_elements(char *to, const char *from, int64_t count, int64_t element_bytes,
                         const strew_byte_order *order);

#endif
