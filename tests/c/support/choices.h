/* A sequence of decisions, drawn from a seed or from a fuzzer's bytes. Make one draw per
 * expression: C leaves the order of operands open, and a seed must mean the same under every
 * compiler. */
#ifndef SUPPORT_CHOICES_H
#define SUPPORT_CHOICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(list) ((int)(sizeof(list) / sizeof((list)[0])))
#define PICK(draws, list) ((list)[choose(draws, COUNT_OF(list))])

typedef struct choices {
  bool seeded;
  uint64_t state;
  const uint8_t *bytes; /* once these run out, every draw is 0 */
  size_t left;
} choices;

choices choices_from_seed(uint64_t seed);
choices choices_from_bytes(const uint8_t *bytes, size_t count);

/* Starts a seeded sequence for bulk contents, which takes one decision from `draws`. */
choices choices_branch(choices *draws);

uint64_t choose_bits(choices *draws);
int64_t choose(choices *draws, int64_t count); /* from 0 to count - 1 */
bool one_in(choices *draws, int64_t odds);     /* never, for odds of 0 */

/* From 1 to `most`. Every order of magnitude occurs, the largest most often. */
int64_t choose_size(choices *draws, int64_t most);

#endif
