#include "bench/cli/workload.h"

#include "bench/cli/grid.h"
#include "bench/cli/short_text.h"
#include "harness/base/complain.h"
#include "harness/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_AROUND_THE_TABLE = 14, FEWEST_ROWS = 8 };

/* Times are for all of a product's calls. */
typedef struct product {
  const case_info *info;
  const mode_digest *digest;
  double today_us; /* on the baseline; without one, on the fastest kernel */
  double saved_us; /* by the fastest kernel */
} product;

/* A list of shapes in one cache mode. */
typedef struct workload {
  const char *type; /* "" where its shapes have types of their own */
  cache_mode mode;
  product *products; /* those with a time, the costliest first */
  size_t count, untimed;
  double today_us, saved_us;
  double baseline_us, featured_us; /* of the products that have both */
  size_t compared, with_baseline;
  const product *lowest;
} workload;

static int costliest_first(const void *left, const void *right) {
  const product *a = left, *b = right;
  return a->today_us != b->today_us ? (a->today_us < b->today_us) - (a->today_us > b->today_us)
                                    : (a->info > b->info) - (a->info < b->info);
}

static void add_up(workload *workload) {
  for (const product *product = workload->products; product < workload->products + workload->count;
       product++) {
    const double ratio = featured_ratio(product->digest);
    workload->today_us += product->today_us;
    workload->saved_us += product->saved_us;
    workload->with_baseline += !isnan(product->digest->baseline_us);
    if (isnan(ratio))
      continue;
    workload->compared++;
    workload->baseline_us += product->today_us;
    workload->featured_us += product->today_us / ratio;
    if (!workload->lowest || ratio < featured_ratio(workload->lowest->digest))
      workload->lowest = product;
  }
}

static workload workload_of(const case_digest *cases, size_t count, cache_mode mode) {
  workload workload = {.type = strcmp(cases->info.group, cases[count - 1].info.group) == 0 ? cases->info.group
                                                                                           : "",
                       .mode = mode,
                       .products = must_have(calloc(count, sizeof(product)))};
  for (size_t i = 0; i < count; i++) {
    const mode_digest *digest = &cases[i].modes[mode];
    const double calls = (double)cases[i].info.calls,
                 us = isnan(digest->baseline_us) ? digest->winner_us : digest->baseline_us;
    if (digest->winner)
      workload.products[workload.count++] =
          (product){&cases[i].info, digest, calls * us, calls * fmax(0, us - digest->winner_us)};
  }
  workload.untimed = count - workload.count;
  qsort(workload.products, workload.count, sizeof(product), costliest_first);
  add_up(&workload);
  return workload;
}

static const char *name_of(const product *product) {
  return product->info->name && *product->info->name ? product->info->name : product->info->label;
}

static short_text saving_text(double us) { return time_text(us > 0 ? us : NAN); }

static void add_product(grid *grid, const workload *workload, const product *product) {
  const mode_digest *digest = product->digest;
  char calls[24], choice[sizeof digest->winners_choice];
  snprintf(calls, sizeof calls, "%" PRId64, product->info->calls);
  snprintf(choice, sizeof choice, "%s",
           strcmp(digest->winners_choice, digest->winner) ? digest->winners_choice : "");
  grid_add_row(grid, (const char *[]){name_of(product), *workload->type ? "" : product->info->group,
                                      name_of(product) == product->info->label ? "" : product->info->label,
                                      calls, time_text(product->today_us).text,
                                      percent_text(product->today_us / workload->today_us).text,
                                      percent_text(digest->limit_share).text, digest->winner, choice,
                                      saving_text(product->saved_us).text});
}

static void add_the_rest(grid *grid, const workload *workload, size_t first) {
  double today_us = 0, saved_us = 0;
  for (size_t i = first; i < workload->count; i++) {
    today_us += workload->products[i].today_us;
    saved_us += workload->products[i].saved_us;
  }
  char name[48];
  snprintf(name, sizeof name, "%zu more", workload->count - first);
  grid_add_row(grid, (const char *[]){name, "", "", "", time_text(today_us).text,
                                      percent_text(today_us / workload->today_us).text, "", "", "",
                                      saving_text(saved_us).text});
}

static void print_table(const screen *screen, const benchmark *benchmark, const workload *workload,
                        size_t most) {
  fprintf(screen->stream, "\nWhere the time goes, over all calls: %s%s%s\n", workload->type,
          *workload->type ? ", " : "", cache_mode_name(workload->mode));
  grid grid = {.columns = {{.heading = "name"},
                           {"type", false, 1},
                           {"shape", false, 2},
                           {"calls", true, 3},
                           {workload->with_baseline ? benchmark->baseline_name : "time", true, 0},
                           {"share", true, 0},
                           {"of limit", true, 0},
                           {.heading = "fastest"},
                           {"with", false, 4},
                           {"saves", true, 0}}};
  const size_t listed = workload->count <= most + 1 ? workload->count : most;
  for (size_t i = 0; i < listed; i++)
    add_product(&grid, workload, &workload->products[i]);
  if (listed < workload->count)
    add_the_rest(&grid, workload, listed);
  grid_finish(&grid, screen);
}

static void print_conclusion(FILE *stream, const benchmark *benchmark, const workload *workload) {
  fprintf(stream, "\nIn all, %zu product%s %s", workload->count, workload->count == 1 ? " takes" : "s take",
          time_text(workload->today_us).text);
  if (workload->with_baseline > 0)
    fprintf(stream, " on %s; the fastest strategy for each would save %s (%s)", benchmark->baseline_name,
            time_text(workload->saved_us).text, percent_text(workload->saved_us / workload->today_us).text);
  else
    fprintf(stream, " on the fastest strategies; %s did not run", benchmark->baseline_name);
  fputs(".\n", stream);
  if (workload->lowest) {
    fprintf(stream, "Alone, %s runs at %s of %s's speed; its lowest is %s, on ", featured_name(benchmark),
            ratio_text(workload->baseline_us / workload->featured_us).text, benchmark->baseline_name,
            ratio_text(featured_ratio(workload->lowest->digest)).text);
    write_text(stream, TEXT_PLAIN, name_of(workload->lowest));
    if (name_of(workload->lowest) != workload->lowest->info->label)
      fprintf(stream, " (%s)", workload->lowest->info->label);
    fputs(".\n", stream);
  }
  if (workload->with_baseline > 0 && workload->with_baseline < workload->count)
    fprintf(stream, "%s did not run %zu of them, which count with their fastest time.\n",
            benchmark->baseline_name, workload->count - workload->with_baseline);
  if (workload->untimed > 0)
    fprintf(stream, "Left out, since nothing was timed: %zu of the shapes.\n", workload->untimed);
}

static void add_totals(grid *grid, const workload *workload) {
  grid_add_row(
      grid, (const char *[]){
                workload->type, cache_mode_name(workload->mode), time_text(workload->today_us).text,
                saving_text(workload->saved_us).text,
                ratio_text(workload->compared ? workload->baseline_us / workload->featured_us : NAN).text});
}

/* Types that all run the same shapes are alternatives, each a workload of its own. Otherwise they are one. */
static size_t cases_a_workload(const digest_list *cases) {
  size_t count = 1;
  while (count < cases->count && strcmp(cases->items[count].info.group, cases->items->info.group) == 0)
    count++;
  bool repeats = cases->count % count == 0;
  for (size_t i = count; repeats && i < cases->count; i++) {
    const case_info *info = &cases->items[i].info, *first = &cases->items[i % count].info;
    repeats =
        strncmp(info->label, first->label, strcspn(first->label, " ")) == 0 && info->work == first->work &&
        info->calls == first->calls &&
        (info->name == first->name || (info->name && first->name && strcmp(info->name, first->name) == 0));
  }
  return repeats ? count : cases->count;
}

void print_workloads(const screen *screen, const benchmark *benchmark, const digest_list *cases, bool whole) {
  /* A model meets its weights as the rotating mode does, so that leads where it was timed. */
  static const cache_mode modes[CACHE_MODE_COUNT] = {CACHE_ROTATING, CACHE_WARM, CACHE_COLD};
  grid others = {.columns = {{.heading = "also"},
                             {.heading = "cache"},
                             {"time", true, 0},
                             {"to save", true, 0},
                             {featured_name(benchmark), true, 0}}};
  const size_t step = cases->count ? cases_a_workload(cases) : 1;
  const size_t most =
      whole ? cases->count : (size_t)fmax(FEWEST_ROWS, screen->height - LINES_AROUND_THE_TABLE);
  bool wants_table = true;
  for (size_t first = 0; first < cases->count; first += step)
    for (size_t i = 0; i < CACHE_MODE_COUNT; i++) {
      workload workload = workload_of(cases->items + first, step, modes[i]);
      if (workload.count > 0 && wants_table) {
        print_table(screen, benchmark, &workload, most);
        print_conclusion(screen->stream, benchmark, &workload);
        wants_table = whole;
      } else if (workload.count > 0) {
        add_totals(&others, &workload);
      }
      free(workload.products);
    }
  if (others.cell_count > 0) {
    fputc('\n', screen->stream);
    grid_finish(&others, screen);
  }
}
