/* A file that replaces an older one only once it is whole: it is written as PATH.partial, then renamed.
 * It keeps the older file's permissions. "-" is standard output. A device or a pipe is written in place.
 * Failures are reported through complain. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct output_file {
  FILE *stream;
  char *path;
  char *partial_path; /* NULL when writing in place */
} output_file;

/* Whether `path`, which may be NULL, is "-". */
bool is_standard_stream(const char *path);

/* Fails if the path cannot be written, or if another process is writing it. */
bool output_open(output_file *file, const char *path);

/* Writes past the stream's buffer, all or nothing: after a failure PATH.partial ends where it did before. */
bool output_append(output_file *file, const char *bytes, size_t count);

/* Puts the file in place and closes it. After any failed write, the older file stays and this fails. */
bool output_commit(output_file *file);

/* Closes the file, keeping PATH.partial and the older file. Does nothing to a closed or zeroed file. */
void output_abandon(output_file *file);
