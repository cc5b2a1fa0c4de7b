#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "strew.h"

enum { MAX_TESTS = 256, NOTE_BYTES = 256, SKIPPED = 77, HANG_SECONDS = 600 };

static struct {
  const char *name;
  void (*body)(void);
} tests[MAX_TESTS];
static int test_count;
static char *last_note; /* shared with the children */
static int64_t percent = 100;
static int64_t only_seed = -1;

void add_test(const char *name, void (*body)(void)) {
  tests[test_count].name = name;
  tests[test_count++].body = body;
}

void fail_test(const char *file, int line, const char *condition) {
  printf("%s:%d: failed: %s\n", file, line, condition);
  if (strew_error_message()[0] != '\0') printf("  strew said: %s\n", strew_error_message());
  _exit(1);
}

void skip_test(const char *reason) {
  note("%s", reason);
  _exit(SKIPPED);
}

void note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_note, NOTE_BYTES, format, arguments);
  va_end(arguments);
}

seed_range seeds(int64_t count) {
  if (only_seed >= 0) return (seed_range){only_seed, only_seed + 1, only_seed + 1};
  return (seed_range){0, (count * percent + 99) / 100, count};
}

int64_t quota(seed_range range, int64_t odds) {
  if (only_seed >= 0) return 0;
  int64_t cases = (range.end - range.first) / odds;
  return cases > 0 ? cases : 1;
}

static int run_in_child(void (*body)(void)) {
  pid_t child = fork();
  if (child == 0) {
    alarm((unsigned)(HANG_SECONDS * (1 + percent / 100)));
    body();
    exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return 1;
  if (WIFSIGNALED(status)) printf("ended by signal %d\n", WTERMSIG(status));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

bool passes_in_child(void (*body)(void)) { return run_in_child(body) == 0; }

static bool is_selected(const char *name, char **words, int count) {
  for (int i = 0; i < count; i++) {
    if (strstr(name, words[i]) != NULL) return true;
  }
  return count == 0;
}

int main(int argc, char **argv) {
  int first_word = 1;
  const char *excepted = "";
  for (; first_word < argc && argv[first_word][0] == '-'; first_word += 2) {
    const char *option = argv[first_word], *value = argv[first_word + 1];
    if (value && strcmp(option, "--seed") == 0) {
      only_seed = strtoll(value, NULL, 10);
    } else if (value && strcmp(option, "--percent") == 0) {
      percent = strtoll(value, NULL, 10);
    } else if (value && strcmp(option, "--except") == 0) {
      excepted = value;
    } else {
      printf("usage: %s [--percent N] [--seed N] [--except NAME] [part of a name ...]\n", argv[0]);
      return 2;
    }
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  last_note = mmap(NULL, NOTE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (last_note == MAP_FAILED) return 2;

  int passed = 0;
  int failed = 0;
  for (int i = 0; i < test_count; i++) {
    if (!is_selected(tests[i].name, argv + first_word, argc - first_word)) continue;
    if (strcmp(tests[i].name, excepted) == 0) continue;
    last_note[0] = '\0';
    int status = run_in_child(tests[i].body);
    passed += status == 0;
    failed += status != 0 && status != SKIPPED;
    if (status == 0) continue;
    printf("%s %s %s\n", status == SKIPPED ? "SKIPPED" : "FAILED", tests[i].name, last_note);
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
