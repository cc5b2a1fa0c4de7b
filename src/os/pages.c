#include "os/pages.h"

#include <sys/mman.h>

void *strew_map_pages(size_t bytes) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void strew_unmap_pages(void *pages, size_t bytes) { munmap(pages, bytes); }

void strew_prefer_huge_pages(void *pages, size_t bytes) {
#if defined(MADV_HUGEPAGE)
  (void)madvise(pages, bytes, MADV_HUGEPAGE);
#else
  (void)pages, (void)bytes;
#endif
}
