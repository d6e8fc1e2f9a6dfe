#include "bench/cli/tuning_note.h"

#include "core/tuning.h"
#include "harness/base/complain.h"

#include <stdlib.h>

static void note_unused(const char *path, size_t rows, const char *why) {
  if (rows > 0)
    complain("GEMMLAB_TUNING: %zu %s of %s not used: %s", rows, rows == 1 ? "row" : "rows", path, why);
}

void note_tuning(const gemmlab_card *card) {
  const char *path = getenv("GEMMLAB_TUNING");
  if (!path || !*path)
    return;
  gemmlab_tuning *tuning;
  if (gemmlab_tuning_read(path, &tuning) != GEMMLAB_OK) {
    complain("GEMMLAB_TUNING is not used: %s", gemmlab_last_error());
    return;
  }
  const gemmlab_tuning_counts counts = gemmlab_tuning_count(tuning, card);
  free(tuning);
  if (!counts.has_header)
    complain(
        "GEMMLAB_TUNING is not used: %s is damaged or no tuning file; it has no header with " GEMMLAB_TUNING_COLUMNS,
        path);
  else if (counts.usable > 0)
    complain("GEMMLAB_TUNING: best follows %zu %s of %s", counts.usable, counts.usable == 1 ? "row" : "rows",
             path);
  else if (counts.other_card + counts.other_release + counts.damaged == 0)
    complain("GEMMLAB_TUNING is not used: %s has no rows", path);
  note_unused(path, counts.other_card, "tuned on another card, or in a build for another");
  note_unused(path, counts.other_release, "tuned with another release");
  note_unused(path, counts.damaged, "damaged, or naming a kernel that does not take the problem");
}
