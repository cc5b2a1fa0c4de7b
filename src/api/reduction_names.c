/* Reads the name of a reduction. */
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/reduction.h"

/* strcasecmp follows the locale, and in a Turkish one "MIN" is not "min". */
static bool is_spelling_of(const char *text, const char *name) {
  for (; *name; text++, name++) {
    if (*text != *name && !(*text >= 'A' && *text <= 'Z' && *text - 'A' + 'a' == *name))
      return false;
  }
  return *text == '\0';
}

static int name_count(const strew_reduction *reduction) {
  int count = 0;
  while (count < STREW_MAX_REDUCTION_NAMES && reduction->names[count]) count++;
  return count;
}

enum { LIST_BYTES = 384 };

static void append(char list[LIST_BYTES], const char *separator, const char *name) {
  size_t used = strlen(list);
  (void)snprintf(list + used, LIST_BYTES - used, "%s%s", separator, name);
}

static strew_status refuse(const char *name) {
  char list[LIST_BYTES] = "";
  const strew_reduction *reduction;
  for (int r = 0; (reduction = strew_reduction_of((strew_reduce)r)) != NULL; r++) {
    bool is_last = !strew_reduction_of((strew_reduce)(r + 1));
    append(list, r == 0 ? "" : is_last ? " or " : ", ", reduction->names[0]);
    for (int i = 1; i < name_count(reduction); i++) {
      append(list, i == 1 ? " (" : ", ", reduction->names[i]);
    }
    if (name_count(reduction) > 1) append(list, ")", "");
  }
  return strew_fail(STREW_ERROR_VALUE, "unknown reduction '%.64s'; use %s", name, list);
}

strew_status strew_parse_reduce(const char *name, strew_reduce *reduce) {
  strew_clear_message();
  if (!name || !reduce) return strew_fail(STREW_ERROR_VALUE, "name and reduce must not be null");
  const strew_reduction *reduction;
  for (int r = 0; (reduction = strew_reduction_of((strew_reduce)r)) != NULL; r++) {
    for (int i = 0; i < STREW_MAX_REDUCTION_NAMES && reduction->names[i]; i++) {
      if (!is_spelling_of(name, reduction->names[i])) continue;
      *reduce = (strew_reduce)r;
      return STREW_OK;
    }
  }
  return refuse(name);
}
