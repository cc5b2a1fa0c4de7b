#include "os/stack.h"

#include <pthread.h>

uintptr_t strew_stack_bottom(void) {
  pthread_t self = pthread_self();
#if defined(__APPLE__)
  return (uintptr_t)pthread_get_stackaddr_np(self) - pthread_get_stacksize_np(self);
#else
  pthread_attr_t attributes;
  void *bottom = NULL;
  size_t bytes;
  if (pthread_getattr_np(self, &attributes) != 0) return 0;
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  return (uintptr_t)bottom;
#endif
}
