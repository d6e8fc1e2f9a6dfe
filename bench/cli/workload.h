/* How a run over a list of shapes ends: where the time goes, by name, and what would save some of it. */
#pragma once

#include "bench/cli/digest.h"
#include "bench/cli/screen.h"

/* A table for the first type and cache mode, and a line for each other. With `whole`, every table and row. */
void print_workloads(const screen *screen, const benchmark *benchmark, const digest_list *cases, bool whole);
