#include "cpu/limits.h"

static const strew_limits full_size = {
    .tile = STREW_TILE,
    .thread_bytes = 192 << 10, /* about 15 us, three times the cost of waking a thread */
    .item_bytes = 256 << 10,   /* half of the smallest L2 */
    .near_bytes = 512 << 10,
    .shared_bytes = 8 << 20,
    .stream_bytes = 12 << 20,
    .piece_bytes = 1024, /* shorter bursts read memory much more slowly */
    .crowd = 64,
    .chunk = 32 << 10, /* its keys and entries fit in L2 together */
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
