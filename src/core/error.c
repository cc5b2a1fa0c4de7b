#include "core/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/backend.h"

static _Thread_local char message[STREW_MESSAGE_BYTES];

void strew_set_message(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
}

const char *strew_message(void) { return message; }

char *strew_clear_message(void) {
  message[0] = '\0';
  return message;
}

strew_text strew_shape_text(int rank, const int64_t *shape) {
  enum { LONGEST_ENTRY_AND_END = 32 };
  strew_text text = {"("};
  size_t used = 1;
  int shown = 0;
  for (; shown < rank && used + LONGEST_ENTRY_AND_END < sizeof text.chars; shown++) {
    used += (size_t)snprintf(text.chars + used, sizeof text.chars - used, "%s%" PRId64,
                             shown ? ", " : "", shape[shown]);
  }
  const char *end = shown < rank ? ", ...)" : rank == 1 ? ",)" : ")";
  memcpy(text.chars + used, end, strlen(end) + 1);
  return text;
}
