#include "bench/cli/summary.h"

#include "bench/cli/grid.h"
#include "bench/cli/short_text.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void print_winners_line(const screen *screen, const case_digest *digest, int name_width) {
  int used = 0;
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++) {
    const mode_digest *own = &digest->modes[mode];
    if (!own->winner)
      continue;
    char *part =
        formatted("   %s: %-*s%9s%8s", cache_mode_name(mode), name_width, own->winner,
                  time_text(own->winner_us).text, ratio_text(own->baseline_us / own->winner_us).text);
    const bool is_first = used == 0;
    if (is_first)
      used = fprintf(screen->stream, "  %-5s %-18s", digest->info.group, digest->info.label);
    used += text_width(part);
    if (is_first || used <= screen->width)
      fputs(part, screen->stream);
    free(part);
  }
  if (used > 0)
    fputc('\n', screen->stream);
}

typedef struct group_figures {
  const case_digest *lowest, *highest; /* by ratio; NULL if none has one */
  const case_digest *largest;          /* of those with a time */
  double log_sum;
  int compared;
} group_figures;

static group_figures figures_of(const case_digest *first, const case_digest *end, cache_mode mode) {
  group_figures figures = {0};
  for (const case_digest *digest = first; digest < end; digest++) {
    const double ratio = featured_ratio(&digest->modes[mode]);
    if (digest->modes[mode].winner && (!figures.largest || digest->info.work > figures.largest->info.work))
      figures.largest = digest;
    if (isnan(ratio))
      continue;
    figures.log_sum += log(ratio);
    figures.compared++;
    if (!figures.lowest || ratio < featured_ratio(&figures.lowest->modes[mode]))
      figures.lowest = digest;
    if (!figures.highest || ratio > featured_ratio(&figures.highest->modes[mode]))
      figures.highest = digest;
  }
  return figures;
}

static void add_ratios(grid *grid, const group_figures *figures, cache_mode mode) {
  char count[16];
  snprintf(count, sizeof count, "%d", figures->compared);
  grid_add_row(grid, (const char *[]){figures->lowest->info.group, cache_mode_name(mode), count,
                                      ratio_text(exp(figures->log_sum / figures->compared)).text,
                                      ratio_text(featured_ratio(&figures->lowest->modes[mode])).text,
                                      figures->lowest->info.label,
                                      ratio_text(featured_ratio(&figures->highest->modes[mode])).text,
                                      figures->highest->info.label});
}

static void add_winner(grid *grid, const case_digest *digest, cache_mode mode) {
  grid_add_row(grid,
               (const char *[]){digest->info.group, cache_mode_name(mode), digest->info.label,
                                digest->modes[mode].winner, time_text(digest->modes[mode].winner_us).text});
}

void print_group_summary(const screen *screen, const benchmark *benchmark, const digest_list *cases) {
  grid ratios = {.columns = {{.heading = ""},
                             {.heading = "cache"},
                             {"cases", true, 2},
                             {"mean", true, 0},
                             {"lowest", true, 0},
                             {.heading = "at"},
                             {"highest", true, 1},
                             {"at", false, 1}}};
  grid winners = {.columns = {{.heading = ""},
                              {.heading = "cache"},
                              {.heading = "largest case"},
                              {.heading = "fastest"},
                              {"time", true, 0}}};
  const case_digest *const last = cases->items + cases->count;
  for (const case_digest *first = cases->items, *end = first; first < last; first = end) {
    while (end < last && strcmp(end->info.group, first->info.group) == 0)
      end++;
    for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++) {
      const group_figures figures = figures_of(first, end, mode);
      if (figures.lowest && figures.highest)
        add_ratios(&ratios, &figures, mode);
      else if (figures.largest)
        add_winner(&winners, figures.largest, mode);
    }
  }
  if (ratios.cell_count > 0) {
    fprintf(screen->stream, "\nSummary: how many times as fast as %s %s is (geometric means)\n",
            benchmark->baseline_name, featured_name(benchmark));
    grid_finish(&ratios, screen);
  }
  if (winners.cell_count > 0) {
    fprintf(screen->stream, "\n%s no ratio to %s\n", ratios.cell_count ? "With" : "Summary, with",
            benchmark->baseline_name ? benchmark->baseline_name : "a baseline");
    grid_finish(&winners, screen);
  }
}
