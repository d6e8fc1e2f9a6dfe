#include "harness/results/winner.h"

#include <math.h>
#include <string.h>

static int precedence(const timed_kernel *kernel) {
  return strcmp(kernel->name, "best") == 0 ? 2 : strcmp(kernel->name, "best_fma") != 0;
}

size_t find_winner(const timed_kernel *kernels, size_t count) {
  size_t winner = count;
  for (size_t i = 0; i < count; i++)
    if (kernels[i].us < (winner < count ? kernels[winner].us : INFINITY))
      winner = i;
  for (size_t i = 0; i < count && winner < count; i++)
    if (!isnan(kernels[i].us) && *kernels[i].choice &&
        strcmp(kernels[i].choice, kernels[winner].choice) == 0 &&
        precedence(&kernels[i]) > precedence(&kernels[winner]))
      winner = i;
  return winner;
}
