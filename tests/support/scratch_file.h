/* Files for tests, in a folder that is removed when the program ends. */
#pragma once

/* The path of `name` in that folder. Valid until the next call. */
const char *scratch_path(const char *name);

/* Writes the text to a file in that folder, and returns its path as scratch_path does. */
const char *scratch_file(const char *name, const char *text);

/* The start of a file in that folder, or "(missing)". Valid until the next call. */
const char *scratch_text(const char *name);
