/* The one place that keeps the rule that a failed call changes nothing.
 *
 * A strategy allocates its scratch and then hands over a schedule. It writes to the output only
 * from the schedule's `write`, which cannot fail, and in which a bad index is dropped and noted. */
#ifndef STREW_CPU_EXEC_TRANSACTION_H
#define STREW_CPU_EXEC_TRANSACTION_H

#include "cpu/exec/job.h"

/* This is all that changes in a job while it runs. It starts as zeros. */
struct strew_transaction {
  atomic_bool met_bad_index;
  bool copies_in; /* Opening a region brings its cells in from the data. */
  char *backup;   /* If it is not NULL, opening a region saves its cells here. */
};

typedef struct strew_schedule {
  int64_t threads;
  /* If there is one, it decodes every key of the job, and writes only to scratch. */
  void (*read_keys)(void *state);
  void (*write)(void *state);
  void *state;
  bool opens_every_cell; /* `write` opens regions that hold each cell of the target once. */
} strew_schedule;

strew_status strew_transact(const strew_job *job, const strew_schedule *schedule);

#endif
