/* Other programs, started with no shell, so that every argument stays text. */
#pragma once

#include <stdbool.h>

#define PROCESS_NOT_STARTED (-1)

/* Runs argv[0], found through PATH, and waits. `output` and `errors` are the descriptors that become its
 * standard output and error. Returns its exit status, 128 plus the signal that ended it, or
 * PROCESS_NOT_STARTED with errno set. It does not outlive this process. */
int process_run(const char *const argv[], int output, int errors);

/* As process_run, for a user's command that this process stands in for. It has the same standard streams, and
 * gets the signals that ask a program to stop or to save its work. From here on these do not end this
 * process. If it cannot be started, this complains and returns what a shell would. */
int process_run_in_front(const char *const argv[]);

/* In a child just forked from `parent`: has the system kill it when the parent ends. */
void process_die_with(int parent);
