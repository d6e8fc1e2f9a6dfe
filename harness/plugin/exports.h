/* The names that a shared library exports, which dlsym cannot list. */
#pragma once

enum { EXPORT_NAME_BYTES = 256 };

/* How many names match the wildcard `pattern`; one of them goes in `name`. `library` is an open file that the
 * linker has just written. */
int find_exports(int library, const char *pattern, char name[EXPORT_NAME_BYTES]);
