/* The Makefile writes reduce_strategy_list.h, with one STRATEGY(name) for each file in strategies/, and that
 * file defines reduce_strategy_<name>. */
#include "reduce/reduction.h"

#include <stdlib.h>

#define STRATEGY(name) extern const reduce_strategy reduce_strategy_##name;
#include "reduce_strategy_list.h"
#undef STRATEGY

static int by_rung(const void *left, const void *right) {
  return (*(const reduce_strategy *const *)left)->rung - (*(const reduce_strategy *const *)right)->rung;
}

const reduce_strategy *reduce_strategy_at(size_t index) {
#define STRATEGY(name) &reduce_strategy_##name,
  const reduce_strategy *ladder[] = {
#include "reduce_strategy_list.h"
  };
#undef STRATEGY
  const size_t count = sizeof ladder / sizeof *ladder;
  qsort((void *)ladder, count, sizeof *ladder, by_rung);
  return index < count ? ladder[index] : NULL;
}
