/* A named pipe for cuBLASLt's log, and the thread that counts the products in it. A file would not do: each
 * process empties it as it starts, and a long run would fill the disk. cuBLASLt writes each line at once and
 * in one piece, so processes do not mix their lines, and a crash loses none. */
#pragma once

#include "harness/workload/tally.h"

#include <pthread.h>
#include <stdio.h>

typedef struct log_pipe {
  char *folder, *path;
  FILE *reading;
  int writing; /* kept open, so that the pipe does not end between two processes */
  pthread_t thread;
  tally *tally;
} log_pipe;

/* Failures are reported through complain. */
bool log_pipe_open(log_pipe *pipe, tally *tally);

/* Counts what has been written so far, and removes the pipe. Returns whether a process still writes to it. */
bool log_pipe_close(log_pipe *pipe);
