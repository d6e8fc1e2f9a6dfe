/* What reading shapes gave, as text that a test can compare. Each is valid until the next call. */
#pragma once

#include "harness/workload/workload_file.h"

/* Frees the list, and returns it as "64 1x2x3:NT/f16[bias]*5(name)"; or, if it was refused, the complaint. */
const char *outcome_of(bool is_read, shape_list *list);

/* Of a file that holds `text`. Afterwards, last_complaint is "none" if there was not even a note. */
const char *outcome_with(const char *text, reading_options options);
const char *outcome_of_file(const char *text);
