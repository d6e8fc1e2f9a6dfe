/* Users' text, written so that it stays text in each format. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef enum text_format {
  TEXT_PLAIN,    /* for a terminal */
  TEXT_CSV,      /* one cell */
  TEXT_JSON,     /* a string, with its quotes */
  TEXT_XML,      /* content, or an attribute's value */
  TEXT_MARKDOWN, /* a table's cell */
  TEXT_SHELL,    /* one word of a command that a person may paste */
} text_format;

/* Line breaks and tabs become spaces. Other control characters, and bytes that are not UTF-8, become '?'. */
void write_text(FILE *stream, text_format format, const char *text);

/* Whether a CSV cell that starts so is written with an apostrophe in front. */
bool needs_apostrophe(char first);

/* Cuts the spaces from both ends, in place. */
char *trimmed(char *text);

/* The file up to its first zero byte; NULL if it is empty or cannot be read. The caller frees it. */
char *text_of_file(const char *path);
