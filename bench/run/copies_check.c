/* The checker judges its own buffers, so a copy is judged by writing it back there. Most kernels give the
 * same bits in every call, and a copy that equals the first in every bit needs no judging of its own. */
#include "bench/run/copies_check.h"

typedef struct copies_replay {
  const operand_copies *copies;
  const replay *timed;
  int judged;
} copies_replay;

gemmlab_status copy_operands(operand_copies *copies, const checker *checks, int wanted) {
  device_buffer originals[COPIED_BUFFERS];
  for (int i = 0; i < COPIED_BUFFERS; i++)
    originals[i].memory = checker_buffer(checks, i, &originals[i].bytes);
  return copies_create(copies, originals, wanted);
}

static gemmlab_status fetch_judged(void *context) {
  const copies_replay *again = context;
  return copies_fetch(again->copies, again->judged);
}

static gemmlab_status call_and_fetch(void *context) {
  const copies_replay *again = context;
  GEMMLAB_TRY(copies_fill(again->copies));
  GEMMLAB_TRY(copies_spoil_originals(again->copies));
  return again->timed->run(again->timed) ? fetch_judged(context) : GEMMLAB_CUDA_ERROR;
}

/* The checker's diagnosis comes from further calls on the original operands, so it would mislead here. */
static finding on_copy(finding found, const copies_replay *again) {
  if (found.status == CHECK_WRONG)
    snprintf(
        found.note, sizeof found.note,
        "right on the first operands, but in the rotating mode copy %d of %d holds a wrong C, or a write outside "
        "it: look for an address kept from an earlier call, or a race with the call before",
        again->judged + 1, again->timed->copies);
  return found;
}

finding verify_copies(checker *checks, const kernel_under_test *tested, const operand_copies *copies,
                      const replay *timed) {
  copies_replay again = {copies, timed, 0};
  finding found = verify_replay(checks, tested, call_and_fetch, &again);
  if (found.status != CHECK_RIGHT)
    return on_copy(found, &again);
  bool differs[GEMMLAB_MOST_COPIES];
  if (copies_compare(copies, timed->copies, differs) != GEMMLAB_OK) {
    found.status = CHECK_CRASHED;
    snprintf(found.note, sizeof found.note, "%s", gemmlab_last_error());
  }
  while (found.status == CHECK_RIGHT && again.judged + 1 < timed->copies)
    if (differs[++again.judged])
      found = verify_replay(checks, tested, fetch_judged, &again);
  return on_copy(found, &again);
}
