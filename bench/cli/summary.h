/* How a run over sizes ends: the winner of each case, or for many cases a line for each group. */
#pragma once

#include "bench/cli/digest.h"
#include "bench/cli/screen.h"

/* One line, with as many cache modes as fit. Nothing if the case has no time. */
void print_winners_line(const screen *screen, const case_digest *digest, int name_width);

/* For each group and cache mode: the featured kernel's mean, lowest and highest ratio. */
void print_group_summary(const screen *screen, const benchmark *benchmark, const digest_list *cases);
