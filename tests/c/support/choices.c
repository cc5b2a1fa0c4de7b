#include "support/choices.h"

choices choices_from_seed(uint64_t seed) { return (choices){.seeded = true, .state = seed}; }

choices choices_from_bytes(const uint8_t *bytes, size_t count) {
  return (choices){.bytes = bytes, .left = count};
}

/* SplitMix64. */
static uint64_t next_random(choices *draws) {
  uint64_t bits = draws->state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/* Takes no more of a fuzzer's bytes than `largest` has, so that each byte decides one thing. */
static uint64_t draw(choices *draws, uint64_t largest) {
  if (draws->seeded) return next_random(draws);
  uint64_t bits = 0;
  for (; largest > 0 && draws->left > 0; largest >>= 8, draws->left--) {
    bits = bits << 8 | *draws->bytes++;
  }
  return bits;
}

choices choices_branch(choices *draws) { return choices_from_seed(draw(draws, UINT16_MAX)); }

uint64_t choose_bits(choices *draws) { return draw(draws, UINT64_MAX); }

int64_t choose(choices *draws, int64_t count) {
  return count < 2 ? 0 : (int64_t)(draw(draws, (uint64_t)count - 1) % (uint64_t)count);
}

bool one_in(choices *draws, int64_t odds) { return odds > 0 && choose(draws, odds) == odds - 1; }

int64_t choose_size(choices *draws, int64_t most) {
  if (most < 2) return 1;
  int magnitudes = 64 - __builtin_clzll((uint64_t)most);
  if (!one_in(draws, 2)) most >>= choose(draws, magnitudes);
  return 1 + choose(draws, most);
}
