#include "support/choices.h"

choices choices_from_seed(uint64_t seed) { return (choices){.seeded = true, .state = seed}; }

choices choices_from_bytes(const uint8_t *bytes, size_t count) {
  return (choices){.bytes = bytes, .left = count};
}

/* SplitMix64. */
static uint64_t next_random(choices *stream) {
  uint64_t bits = stream->state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/* Takes no more of a fuzzer's bytes than `largest` has, so that each byte decides one thing. */
static uint64_t draw(choices *stream, uint64_t largest) {
  if (stream->seeded) return next_random(stream);
  uint64_t bits = 0;
  for (; largest > 0 && stream->left > 0; largest >>= 8, stream->left--) {
    bits = bits << 8 | *stream->bytes++;
  }
  return bits;
}

choices choices_branch(choices *stream) { return choices_from_seed(draw(stream, UINT16_MAX)); }

uint64_t choose_bits(choices *stream) { return draw(stream, UINT64_MAX); }

int64_t choose(choices *stream, int64_t count) {
  return count < 2 ? 0 : (int64_t)(draw(stream, (uint64_t)count - 1) % (uint64_t)count);
}

bool one_in(choices *stream, int64_t odds) { return odds > 0 && choose(stream, odds) == odds - 1; }

int64_t choose_size(choices *stream, int64_t most) {
  if (most < 2) return 1;
  int magnitudes = 64 - __builtin_clzll((uint64_t)most);
  if (!one_in(stream, 2)) most >>= choose(stream, magnitudes);
  return 1 + choose(stream, most);
}
