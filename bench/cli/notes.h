/* The notes of a run's rows, gathered so that each is printed once. */
#pragma once

#include "harness/measure/benchmark.h"

#include <stdio.h>

/* Start from {0}. */
typedef struct notes {
  struct note *items;
  size_t count, left_out;
} notes;

/* `kernel` must outlive the notes. */
void notes_add(notes *notes, const char *kernel, const case_info *info, const result *result);
void notes_print(const notes *notes, FILE *stream);

/* Every fault, and only the first few of the other notes. */
void notes_print_briefly(const notes *notes, FILE *stream);

void notes_free(notes *notes);
