#include "harness/measure/worker.h"

#include "harness/base/clock.h"
#include "harness/base/complain.h"
#include "harness/base/interrupt.h"
#include "harness/base/process.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 50 };

/* Pointers stay good across the channel, since the worker is a fork. */
typedef struct request {
  worker_task *task;
  void *context;
} request;

/* Shared with every worker; one task runs at a time. */
static struct {
  atomic_int suspect;
  _Atomic double deadline_s;
} *watch;

void *shared_memory(size_t bytes) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return must_have(memory == MAP_FAILED ? NULL : memory);
}

void shared_memory_free(void *memory, size_t bytes) { munmap(memory, bytes); }

void worker_suspect(int suspect, double limit_s) {
  if (!watch)
    return;
  watch->deadline_s = monotonic_s() + limit_s;
  watch->suspect = suspect;
}

void worker_grant(double seconds) {
  if (watch)
    watch->deadline_s = watch->deadline_s + seconds;
}

void worker_acquit(void) { worker_suspect(NO_SUSPECT, INFINITY); }

static _Noreturn void serve(int channel) {
  /* Ctrl-C reaches the whole process group, and must not look like a crash. */
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_DFL);
  /* Standard output may be carrying CSV, which a kernel's printf must not spoil. */
  dup2(STDERR_FILENO, STDOUT_FILENO);
  request next;
  while (TEMP_FAILURE_RETRY(recv(channel, &next, sizeof next, MSG_WAITALL)) == sizeof next) {
    const bool fit = next.task(next.context);
    worker_acquit();
    fflush(stdout);
    send(channel, &fit, sizeof fit, MSG_NOSIGNAL);
  }
  _exit(0);
}

static bool start(worker *worker) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return false;
  fflush(NULL);
  const pid_t parent = getpid(), child = fork();
  if (child == 0) {
    process_die_with(parent);
    close(ends[0]);
    serve(ends[1]);
  }
  close(ends[1]);
  if (child < 0)
    close(ends[0]);
  else
    *worker = (struct worker){.pid = child, .channel = ends[0]};
  return child > 0;
}

/* Returns the worker's wait status. */
static int reap(worker *worker) {
  int status = 0;
  shutdown(worker->channel, SHUT_RDWR);
  close(worker->channel);
  TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
  *worker = (struct worker){0};
  return status;
}

void worker_stop(worker *worker) {
  if (worker->pid)
    reap(worker);
}

static task_end await_answer(const worker *worker, bool *fit) {
  struct pollfd answer = {.fd = worker->channel, .events = POLLIN};
  for (;;) {
    const bool ready = poll(&answer, 1, POLL_MS) > 0;
    if (pending_interrupt())
      return TASK_INTERRUPTED;
    if (ready)
      return recv(worker->channel, fit, sizeof *fit, 0) == sizeof *fit ? TASK_DONE : TASK_DIED;
    if (monotonic_s() > watch->deadline_s)
      return TASK_TIMED_OUT;
  }
}

task_report worker_run(worker *worker, worker_task *task, void *context) {
  if (!watch)
    watch = shared_memory(sizeof *watch);
  worker_acquit();
  if (!worker->pid && !start(worker)) {
    complain("cannot start a worker process: %s", strerror(errno));
    return (task_report){.end = TASK_NOT_STARTED, .suspect = NO_SUSPECT};
  }
  const request next = {task, context};
  send(worker->channel, &next, sizeof next, MSG_NOSIGNAL);
  bool fit = false;
  task_report report = {.end = await_answer(worker, &fit)};
  report.suspect = watch->suspect;
  if (fit)
    return report;
  if (report.end != TASK_DIED)
    kill(worker->pid, SIGKILL);
  const int status = reap(worker);
  if (WIFSIGNALED(status))
    snprintf(report.death, sizeof report.death, "died of a signal (%s)", strsignal(WTERMSIG(status)));
  else
    snprintf(report.death, sizeof report.death, "exited with status %d", WEXITSTATUS(status));
  return report;
}
