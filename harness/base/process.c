#include "harness/base/process.h"

#include "harness/base/complain.h"
#include "harness/base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128 };

static volatile sig_atomic_t running_child, undelivered_signal;

void process_die_with(int parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) /* it ended before the request */
    _exit(1);
}

/* Sends errno down `failures` if the program cannot be started. */
static _Noreturn void become(const char *const argv[], int output, int errors, int failures) {
  signal(SIGPIPE, SIG_DFL);
  signal(SIGXFSZ, SIG_DFL);
  if (dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0)
    execvp(argv[0], (char *const *)argv);
  const int error = errno;
  _exit(write(failures, &error, sizeof error) > 0 ? 1 : 2);
}

static int wait_for(pid_t child) {
  int status = 0;
  running_child = child;
  if (undelivered_signal)
    kill(child, undelivered_signal);
  while (waitpid(child, &status, 0) < 0 && errno == EINTR)
    if (pending_interrupt())
      kill(child, pending_interrupt());
  running_child = 0;
  return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int process_run(const char *const argv[], int output, int errors) {
  int failures[2];
  if (pipe2(failures, O_CLOEXEC) != 0)
    return PROCESS_NOT_STARTED;
  fflush(NULL);
  const pid_t parent = getpid(), child = fork();
  if (child == 0) {
    process_die_with(parent);
    become(argv, output, errors, failures[1]);
  }
  int error = errno;
  close(failures[1]);
  const int status = child < 0 ? PROCESS_NOT_STARTED : wait_for(child);
  const bool failed = read(failures[0], &error, sizeof error) > 0;
  close(failures[0]);
  errno = error;
  return failed ? PROCESS_NOT_STARTED : status;
}

/* The terminal's Ctrl-C reaches the child by itself, and a second one would interrupt its tidying up. */
static void pass_on(int number, siginfo_t *origin, void *context) {
  (void)context;
  const int error = errno;
  if (!running_child)
    undelivered_signal = number;
  else if (origin->si_code != SI_KERNEL || number == SIGHUP)
    kill(running_child, number);
  errno = error;
}

int process_run_in_front(const char *const argv[]) {
  enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };
  static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
  const struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction before;
    sigaction(signals[i], NULL, &before);
    if (before.sa_handler != SIG_IGN) /* as under nohup */
      sigaction(signals[i], &passing, NULL);
  }
  const int status = process_run(argv, STDOUT_FILENO, STDERR_FILENO), error = errno;
  if (status != PROCESS_NOT_STARTED)
    return status;
  complain("cannot start %s: %s", argv[0], strerror(error));
  return error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}
