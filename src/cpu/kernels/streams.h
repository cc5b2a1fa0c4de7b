/* Prefetching for memory that is read from start to end.
 *
 * A core gets more from memory when it reads several pages at once. So each line that is used
 * fetches a line of one of the next four pages, in turn: the first quarter of the fourth page, the
 * second quarter of the third, and so on. Every line is fetched once, and each page in order. */
#ifndef STREW_CPU_KERNELS_STREAMS_H
#define STREW_CPU_KERNELS_STREAMS_H

#include "cpu/kernels/common.h"

enum { PAGE_LINES = 64, STREAM_LEAD_BYTES = 4 * PAGE_LINES * STREW_LINE_BYTES };

#define LEAD(line) \
  (((4 - (line) % 4) * PAGE_LINES + (line) % 4 * 16 + (line) / 4 - (line)) * STREW_LINE_BYTES)
#define LEADS_4(line) LEAD(line), LEAD((line) + 1), LEAD((line) + 2), LEAD((line) + 3)
#define LEADS_16(line) LEADS_4(line), LEADS_4((line) + 4), LEADS_4((line) + 8), LEADS_4((line) + 12)

/* By a line's place in its page: how far ahead it fetches. */
typedef const int16_t *stream_leads;

/* A decoded tile on the stack is no stream, and what follows it may not even be mapped. */
SPECIALIZED stream_leads leads_for(const void *start) {
  enum { FRAMES_BYTES = 256 << 10 };
  static const int16_t leads[2][PAGE_LINES] = {
      {LEADS_16(0), LEADS_16(16), LEADS_16(32), LEADS_16(48)}, {0}};
  char here;
  return leads[(uintptr_t)start - (uintptr_t)&here < FRAMES_BYTES];
}

/* Call for each line of a stream as it is used. */
SPECIALIZED void follow(stream_leads leads, const void *at) {
  prefetch(at, (uint64_t)leads[(uintptr_t)at / STREW_LINE_BYTES % PAGE_LINES], 1);
}

SPECIALIZED void follow_all(stream_leads leads, const char *at, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += STREW_LINE_BYTES) follow(leads, at + done);
}

#endif
