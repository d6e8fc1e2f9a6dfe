/* A file that is read once, through a window, so that its size does not matter. It may be compressed with
 * gzip. "-" is standard input. Failures are reported through complain. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct input_file {
  const char *path;
  char *text;         /* what has been read and not yet skipped; a NUL follows it, and may occur in it */
  size_t length;      /* of that */
  size_t position;    /* the bytes before it */
  size_t stored_size; /* of the file; 0 for a pipe */
  bool has_ended, has_failed;

  struct gzFile_s *stream;
  char *buffer;
  size_t capacity;
} input_file;

bool input_open(input_file *input, const char *path);
void input_close(input_file *input);

/* Reads until `text` holds `wanted` bytes, or the file ends. */
void input_fill(input_file *input, size_t wanted);

void input_skip(input_file *input, size_t count);

/* Puts all that is left in `text`. Fails if that is more than `most` bytes. */
bool input_fill_all(input_file *input, size_t most);

/* Fails if the file is already known to have more than `most` bytes. */
bool input_is_within(const input_file *input, size_t most);

/* The next line, with spaces for any NULs; NULL at the end. `is_whole` says whether a line break ended it. A
 * very long line comes in pieces. Valid until the next call. */
char *input_line(input_file *input, bool *is_whole);
