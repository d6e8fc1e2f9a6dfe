/* Output for people, which is never wider than their terminal. */
#pragma once

#include <stdio.h>

typedef struct screen {
  FILE *stream;      /* breaks long lines between words; fclose leaves the stream under it open */
  int width, height; /* what tables should fit into */
} screen;

/* The size comes from COLUMNS and LINES, or else from the terminal. Into a file or a pipe, lines stay whole.
 */
screen screen_open(FILE *under);

/* How many columns the text takes. */
int text_width(const char *text);
