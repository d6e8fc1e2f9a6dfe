/* Figures as people read them. Each is empty for NAN. */
#pragma once

typedef struct short_text {
  char text[24];
} short_text;

/* Three digits, or all those before the point: "1.23", "45678" */
short_text number_text(double value);

/* "1.23 us", "45.6 ms" */
short_text time_text(double us);

/* "3.52x", "0.012x" */
short_text ratio_text(double ratio);

/* "45%", "0.3%" */
short_text percent_text(double share);
