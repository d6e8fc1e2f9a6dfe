#include "harness/check/history.h"

#include "harness/base/complain.h"

typedef struct entry {
  const gemmlab_strategy *strategy;
  check_case passed;
} entry;

static _Thread_local entry *entries;
static _Thread_local size_t count;

const check_case *history_find(const kernel_under_test *tested, gemmlab_type type) {
  for (size_t i = 0; i < count; i++)
    if (entries[i].strategy == tested->strategy && entries[i].passed.problem.type == type)
      return &entries[i].passed;
  return NULL;
}

void history_add(const kernel_under_test *tested, const check_case *passed) {
  if (!tested->selector || history_find(tested, passed->problem.type))
    return;
  entries = with_room(entries, count, sizeof *entries);
  entries[count++] = (entry){tested->strategy, *passed};
}
