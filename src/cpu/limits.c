#include "cpu/limits.h"

/* Found by timing every strategy over a range of sizes, on a core with 1.25 MiB of L2. */
static const strew_limits full_size = {
    .tile = STREW_TILE,
    .thread_bytes = 192 << 10, /* about 15 us at one core's bandwidth */
    .item_bytes = 256 << 10,
    .near_bytes = 512 << 10, /* leaves L2 room for the streams; half and twice were no faster */
    .shared_bytes = 8 << 20,
    .stream_bytes = 12 << 20,
    .piece_bytes = 1024, /* shorter bursts read memory much more slowly */
    .crowd = 64,
    .chunk = 32 << 10, /* its keys and entries fit in L2 together, and a place in 16 bits */
};

static const strew_limits miniature = {
    .tile = 24,
    .thread_bytes = 256,
    .item_bytes = 512,
    .near_bytes = 512,
    .shared_bytes = 2048,
    .stream_bytes = 1024,
    .piece_bytes = 32,
    .crowd = 3,
    .chunk = 100,
};

const strew_limits *strew_limits_for(const strew_probe *probe) {
  return probe && probe->miniature ? &miniature : &full_size;
}
