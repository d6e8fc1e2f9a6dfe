/* Other programs, started with no shell, so that every argument stays text. */
#pragma once

#include <stdbool.h>

#define PROCESS_NOT_STARTED (-1)

/* Runs argv[0], found through PATH, and waits. `output` and `errors` are the descriptors that become its
 * standard output and error. Returns its exit status, 128 plus the signal that ended it, or
 * PROCESS_NOT_STARTED with errno set. It does not outlive this process. */
int process_run(const char *const argv[], int output, int errors);

/* In a child just forked from `parent`: has the system kill it when the parent ends. */
void process_die_with(int parent);
