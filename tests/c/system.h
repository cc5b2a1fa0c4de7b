/* What the tests ask of the operating system. One that cannot do a thing skips the test. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <stddef.h>

int count_threads(void);

/* Confines this thread to the CPU that it is on. */
void pin_thread(void);

/* Sets the size of the stack that a new thread gets. */
void set_default_stack(size_t bytes);

#endif
