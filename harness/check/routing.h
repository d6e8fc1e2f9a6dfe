/* How the rows of a grouped product are cut into runs. Each end is a hash of the seed, so the host and the
 * device find the same ones without a table. */
#pragma once

#include "harness/check/draw.h"

typedef struct routing {
  uint64_t key;
  int64_t rows, groups;
  bool lopsided; /* of every eight runs, three are empty and one holds the rows of four */
} routing;

HOST_DEVICE routing routing_for(const gemmlab_problem *problem, uint64_t seed, bool lopsided) {
  const routing made = {hashed(~seed, lopsided), problem->m, problem->groups, lopsided};
  return made;
}

/* Each end moves from its even place by up to half a run, so a run has from none to twice its share. */
HOST_DEVICE int64_t uneven_end(const routing *cut, int64_t group) {
  if (group < 0 || group >= cut->groups - 1 || cut->rows == 0)
    return group < 0 ? 0 : cut->rows;
  const int64_t shift = between(hashed(cut->key, group), 0, cut->rows - 1) - cut->rows / 2;
  return ((group + 1) * cut->rows + shift) / cut->groups;
}

HOST_DEVICE int64_t run_end(const routing *cut, int64_t group) {
  if (!cut->lopsided || group % 8 >= 4)
    return uneven_end(cut, group);
  const int64_t first = group - group % 8, last = smaller(first + 4, cut->groups) - 1;
  return uneven_end(cut, group < between(hashed(~cut->key, first), first, last) ? first - 1 : last);
}

HOST_DEVICE int64_t run_start(const routing *cut, int64_t group) {
  return group > 0 ? run_end(cut, group - 1) : 0;
}

HOST_DEVICE int64_t group_of_row(const routing *cut, int64_t row) {
  int64_t low = 0, high = cut->groups - 1;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (row < run_end(cut, middle))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}
