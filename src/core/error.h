/* The calling thread's error message. */
#ifndef STREW_CORE_ERROR_H
#define STREW_CORE_ERROR_H

#include "strew.h"

/* Returns from the enclosing function unless the step succeeded. */
#define STREW_TRY(step)                      \
  do {                                       \
    strew_status status_ = (step);           \
    if (status_ != STREW_OK) return status_; \
  } while (0)

/* Sets the message, as printf would, and yields `status`. A macro, so that compilers and analysers
 * can see that it never yields STREW_OK. */
#define strew_fail(status, ...) (strew_set_message(__VA_ARGS__), (status))

__attribute__((format(printf, 1, 2), cold)) void strew_set_message(const char *format, ...);

const char *strew_message(void);

/* Empties this thread's message and returns its buffer. */
char *strew_clear_message(void);

typedef struct strew_text {
  char chars[160];
} strew_text;

/* "(2, 3)", as Python writes a tuple. */
strew_text strew_shape_text(int rank, const int64_t *shape);

#endif
