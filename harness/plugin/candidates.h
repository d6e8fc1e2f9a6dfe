/* The functions of a CUDA file that --entry might name. */
#pragma once

#include "harness/plugin/compiler.h"

/* Lists them, with a command to try. Only a hint: the source is skimmed, not parsed. */
void print_candidates(FILE *stream, const char *path, const compilation *compiled);
