#include "bench/cli/commands.h"
#include "bench/cli/selection.h"
#include "core/best.h"
#include "harness/base/complain.h"
#include "reduce/reduction.h"

#include <stdio.h>

static void print_strategy(const gemmlab_strategy *strategy) {
  char types[64] = "";
  size_t used = 0;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    if (strategy->types & GEMMLAB_TYPE_BIT(type))
      used += (size_t)snprintf(types + used, sizeof types - used, "%s%s", used ? "," : "",
                               gemmlab_type_name(type));
  printf("%-16s %-34s %-11s %8d  %s\n", strategy->name, types, strategy->arithmetic,
         gemmlab_variant_count(strategy), strategy->idea);
}

int command_list(int argc, char **argv) {
  const command_syntax syntax = {.usage =
                                     "usage: gemmlab list\n\nShows the strategies that --kernels takes.\n"};
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  printf("%-16s %-34s %-11s %8s  %s\n", "kernel", "types", "arithmetic", "variants", "idea");
  for (size_t i = 0; strategy_at(i); i++)
    print_strategy(strategy_at(i));
  puts("\nFor gemmlab reduce:");
  for (size_t i = 0; reduce_strategy_at(i); i++)
    printf("%-16s %s\n", reduce_strategy_at(i)->name, reduce_strategy_at(i)->idea);
  return EXIT_FINE;
}
