/* A forked copy of the program that does dangerous work. A kernel's fault spoils its process's CUDA context
 * for good, and a kernel that spins can be stopped only by ending the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NO_SUSPECT (-1)

/* Runs in the worker. Returns false if it has left the process unfit for more work. */
typedef bool worker_task(void *context);

typedef enum task_end { TASK_DONE, TASK_DIED, TASK_TIMED_OUT, TASK_INTERRUPTED, TASK_NOT_STARTED } task_end;

typedef struct task_report {
  task_end end;
  int suspect;    /* as last given to worker_suspect */
  char death[96]; /* for TASK_DIED: "died of a signal: Segmentation fault" */
} task_report;

/* Start from {0}. */
typedef struct worker {
  int pid, channel;
} worker;

/* Zeroed memory that workers forked later share with their parent. Tasks take and leave their data in it. */
void *shared_memory(size_t bytes);
void shared_memory_free(void *memory, size_t bytes);

/* Has the worker run `task`, and waits. Starts a worker if there is none. */
task_report worker_run(worker *worker, worker_task *task, void *context);

/* Ends the worker, if there is one. */
void worker_stop(worker *worker);

/* In a task: a crash from here on is blamed on `suspect`, which may take `limit_s` seconds. */
void worker_suspect(int suspect, double limit_s);

/* In a task: moves the suspect's deadline by so many seconds, either way. */
void worker_grant(double seconds);

/* In a task: from here on no kernel is blamed, and there is no time limit. */
void worker_acquit(void);
