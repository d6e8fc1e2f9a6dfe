#include "harness/base/input_file.h"

#include "harness/base/complain.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_LINE = 1 << 20, FIRST_FILL = 1 << 16 };

bool input_open(input_file *input, const char *path) {
  *input = (input_file){.path = path};
  const int descriptor =
      strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat file;
  if (descriptor < 0 || fstat(descriptor, &file) != 0)
    return complain("cannot read %s: %s", path, strerror(errno));
  input->stored_size = (size_t)file.st_size;
  input->stream = must_have(gzdopen(descriptor, "r"));
  input->text = input->buffer = must_have(calloc(1, 1));
  return true;
}

void input_close(input_file *input) {
  gzclose(input->stream);
  free(input->buffer);
}

static void explain_end(input_file *input) {
  int error;
  gzerror(input->stream, &error);
  if (error == Z_BUF_ERROR)
    complain("note: the compressed data of %s is cut off", input->path);
  else if (error != Z_OK)
    input->has_failed = !complain("cannot read %s: %s", input->path,
                                  error == Z_ERRNO ? strerror(errno) : "its compressed data is damaged");
}

void input_fill(input_file *input, size_t wanted) {
  if (input->length >= wanted || input->has_ended)
    return;
  memmove(input->buffer, input->text, input->length);
  if (input->capacity < 2 * wanted) { /* with room to spare, the text is seldom moved */
    input->capacity = 2 * wanted;
    input->buffer = must_have(realloc(input->buffer, input->capacity + 1));
  }
  input->text = input->buffer;
  input->length += gzfread(input->text + input->length, 1, input->capacity - input->length, input->stream);
  input->text[input->length] = '\0';
  input->has_ended = input->length < input->capacity;
  if (input->has_ended)
    explain_end(input);
}

void input_skip(input_file *input, size_t count) {
  input->text += count;
  input->length -= count;
  input->position += count;
}

bool input_is_within(const input_file *input, size_t most) {
  return (input->stored_size <= most && input->position + input->length <= most) ||
         complain("%s is larger than the limit of %zu MiB", input->path, most >> 20);
}

bool input_fill_all(input_file *input, size_t most) {
  while (input_is_within(input, most)) {
    if (input->has_ended)
      return !input->has_failed;
    input_fill(input, input->length + 1 + FIRST_FILL);
  }
  return false;
}

char *input_line(input_file *input, bool *is_whole) {
  input_fill(input, LONGEST_LINE);
  if (input->length == 0)
    return NULL;
  char *line = input->text, *end = memchr(line, '\n', input->length);
  const size_t length = end ? (size_t)(end - line) : input->length;
  for (char *zero = line; (zero = memchr(zero, '\0', length - (size_t)(zero - line)));)
    *zero = ' ';
  line[length] = '\0';
  *is_whole = end != NULL;
  input_skip(input, length + *is_whole);
  return line;
}
