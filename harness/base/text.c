#include "harness/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

bool needs_apostrophe(char first) { return first && strchr("=+-@'", first); }

char *trimmed(char *text) {
  while (isspace((unsigned char)*text))
    text++;
  for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
    text[--length] = '\0';
  return text;
}

/* The bytes in the UTF-8 character that starts `text`; 0 if none does. */
static size_t character_length(const char *text) {
  static locale_t utf8;
  if (!utf8)
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  const locale_t before = uselocale(utf8);
  wchar_t character;
  const size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
  uselocale(before);
  return length <= 4 && character <= 0x10ffff ? length : 0;
}

static const char *quote_for(text_format format, const char *text) {
  static const char PLAIN_IN_SHELL[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:";
  if (format == TEXT_JSON || (format == TEXT_CSV && (*text == '#' || strpbrk(text, "\",;|\t\r\n"))))
    return "\"";
  return format == TEXT_SHELL && (!*text || text[strspn(text, PLAIN_IN_SHELL)]) ? "'" : "";
}

static void write_ascii(FILE *stream, text_format format, char character) {
  if (iscntrl((unsigned char)character))
    fputc(isspace((unsigned char)character) ? ' ' : '?', stream);
  else if (format == TEXT_CSV && character == '"')
    fputs("\"\"", stream);
  else if (format == TEXT_SHELL && character == '\'')
    fputs("'\\''", stream);
  else if (format == TEXT_XML && strchr("<>&\"'", character))
    fprintf(stream, "&#%d;", character);
  else if ((format == TEXT_JSON && strchr("\"\\", character)) ||
           (format == TEXT_MARKDOWN && strchr("\\`*_[]<>&|~$", character)))
    fprintf(stream, "\\%c", character);
  else
    fputc(character, stream);
}

void write_text(FILE *stream, text_format format, const char *text) {
  const char *quote = quote_for(format, text);
  fputs(quote, stream);
  if (format == TEXT_CSV && needs_apostrophe(text[strspn(text, " \t\r\n")]))
    fputc('\'', stream);
  while (*text) {
    const size_t length = isascii(*text) ? 1 : character_length(text);
    if (length > 1)
      fwrite(text, 1, length, stream);
    else
      write_ascii(stream, format, length == 1 ? *text : '?');
    text += length ? length : 1;
  }
  fputs(quote, stream);
}

char *text_of_file(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file)
    return NULL;
  char *text = NULL;
  size_t size = 0;
  if (getdelim(&text, &size, '\0', file) <= 0) {
    free(text);
    text = NULL;
  }
  fclose(file);
  return text;
}
