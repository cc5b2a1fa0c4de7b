/* Memory that comes straight from the operating system. */
#ifndef STREW_OS_PAGES_H
#define STREW_OS_PAGES_H

#include <stddef.h>

enum { STREW_HUGE_PAGE_BYTES = 2 << 20 };

/* Returns NULL if there is no memory. */
void *strew_map_pages(size_t bytes);
void strew_unmap_pages(void *pages, size_t bytes);
void strew_prefer_huge_pages(void *pages, size_t bytes);

#endif
