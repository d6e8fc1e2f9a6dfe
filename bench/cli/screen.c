#include "bench/cli/screen.h"

#include "harness/base/complain.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { NARROWEST = 20, WIDTH_OF_A_FILE = 120, HEIGHT_OF_A_FILE = 50, HANGING_INDENT = 2 };

typedef struct wrapper {
  FILE *under;
  int width;
  char *line; /* so far */
  size_t length;
} wrapper;

static bool continues_a_character(char byte) { return (byte & 0xc0) == 0x80; }

int text_width(const char *text) {
  int width = 0;
  for (; *text; text++)
    width += !continues_a_character(*text);
  return width;
}

/* The last space within `room` columns, or else the first character past them. */
static const char *find_break(const char *text, int room) {
  const char *space = NULL;
  for (; *text && (room > 0 || continues_a_character(*text)); text++) {
    room -= !continues_a_character(*text);
    if (text[1] == ' ')
      space = text + 1;
  }
  return space ? space : text;
}

/* A command that is broken gets a backslash, so that it can still be pasted. */
static void write_wrapped(const wrapper *wrapper, const char *line) {
  const char *command = strstr(line, "gemmlab "), *rest = line + strspn(line, " ");
  command = command && strstr(command, " --") ? command : NULL;
  const int first_indent = (int)(rest - line) % (wrapper->width / 2);
  int indent = first_indent;
  while (indent + text_width(rest) > wrapper->width) {
    const char *end = find_break(rest, wrapper->width - indent - (command ? 2 : 0));
    const bool is_in_command = command && end > command;
    fprintf(wrapper->under, "%*s%.*s%s\n", indent, "", (int)(end - rest), rest,
            !is_in_command ? ""
            : *end == ' '  ? " \\"
                           : "\\");
    indent = is_in_command && *end != ' ' ? 0 : first_indent + (first_indent ? HANGING_INDENT : 0);
    rest = end + strspn(end, " ");
  }
  fprintf(wrapper->under, "%*s%s\n", indent, "", rest);
}

static ssize_t take_bytes(void *cookie, const char *bytes, size_t count) {
  wrapper *wrapper = cookie;
  for (size_t i = 0; i < count; i++) {
    wrapper->line = with_room(wrapper->line, wrapper->length, 1);
    wrapper->line[wrapper->length++] = bytes[i];
    if (bytes[i] != '\n')
      continue;
    do
      wrapper->line[--wrapper->length] = 0;
    while (wrapper->length > 0 && wrapper->line[wrapper->length - 1] == ' ');
    write_wrapped(wrapper, wrapper->line);
    free(wrapper->line);
    wrapper->line = NULL;
    wrapper->length = 0;
  }
  return fflush(wrapper->under) == 0 && !ferror(wrapper->under) ? (ssize_t)count : 0;
}

static int close_wrapper(void *cookie) {
  wrapper *wrapper = cookie;
  if (wrapper->length > 0)
    take_bytes(wrapper, "\n", 1);
  free(wrapper);
  return 0;
}

static int size_of(const char *variable, int of_terminal) {
  const long asked = getenv(variable) ? strtol(getenv(variable), NULL, 10) : 0;
  const int size = asked > 0 && asked < SHRT_MAX ? (int)asked : of_terminal;
  return size > 0 && size < NARROWEST ? NARROWEST : size;
}

screen screen_open(FILE *under) {
  struct winsize terminal = {0};
  ioctl(fileno(under), TIOCGWINSZ, &terminal);
  const int width = size_of("COLUMNS", terminal.ws_col), height = size_of("LINES", terminal.ws_row);
  wrapper *made = must_have(malloc(sizeof *made));
  *made = (wrapper){.under = under, .width = width ? width : INT_MAX};
  return (screen){.stream = must_have(fopencookie(
                      made, "w", (cookie_io_functions_t){.write = take_bytes, .close = close_wrapper})),
                  .width = width ? width : WIDTH_OF_A_FILE,
                  .height = height ? height : HEIGHT_OF_A_FILE};
}
