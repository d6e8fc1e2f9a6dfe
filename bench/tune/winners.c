#include "bench/tune/winners.h"

#include "core/tuning.h"
#include "harness/base/complain.h"
#include "harness/base/features.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define HEADER                                                                                               \
  "type,m,n,k,trans,batch,groups,out_type,epilogue,cache,choice,us,untuned_choice,untuned_us,release,card,scaling\n"
#define LEAST_GAIN 1.015

int winner_of(const result *results, size_t count, cache_mode mode) {
  int fastest = -1;
  for (int i = 0; i < (int)count; i++)
    if (result_has_time(&results[i], mode) &&
        (fastest < 0 || results[i].timings[mode].us.median < results[fastest].timings[mode].us.median))
      fastest = i;
  if (!result_has_time(&results[0], mode))
    return fastest;
  const summary *rival = &results[fastest].timings[mode].us, *untuned = &results[0].timings[mode].us;
  return rival->median * LEAST_GAIN < untuned->median && rival->high < untuned->low ? fastest : 0;
}

static void require_tuning_file(const char *path) {
  gemmlab_tuning *tuning;
  if (gemmlab_tuning_read(path, &tuning) != GEMMLAB_OK)
    usage_error("%s", gemmlab_last_error());
  if (!gemmlab_tuning_count(tuning, &(gemmlab_card){0}).has_header)
    usage_error(
        "%s is not a tuning file, so nothing is added to it: it has no header with " GEMMLAB_TUNING_COLUMNS,
        path);
  free(tuning);
}

/* The old bytes stay as they are. If a spreadsheet has rewritten their header, the new rows get their own. */
static bool copy_old(output_file *file, const char *path, size_t bytes) {
  char *old = must_have(calloc(bytes + 1, 1));
  FILE *stream = fopen(path, "rb");
  bool copied = (stream && fread(old, 1, bytes, stream) == bytes) ||
                complain("cannot read %s: %s", path, strerror(errno));
  if (stream)
    fclose(stream);
  const bool has_our_header =
      strncmp(old, HEADER, strlen(HEADER)) == 0 && !strcasestr(old + strlen(HEADER), "release");
  copied = copied && output_append(file, old, bytes) &&
           (old[bytes - 1] == '\n' || output_append(file, "\n", 1)) &&
           (has_our_header || output_append(file, HEADER, strlen(HEADER)));
  free(old);
  return copied;
}

static size_t size_of(const char *path) {
  struct stat about;
  return !is_standard_stream(path) && stat(path, &about) == 0 && S_ISREG(about.st_mode)
             ? (size_t)about.st_size
             : 0;
}

bool winners_open(output_file *file, const char *path) {
  if (size_of(path) > 0)
    require_tuning_file(path);
  if (!output_open(file, path))
    return false;
  const size_t bytes = size_of(path); /* again, now that no other process can be adding to it */
  return bytes > 0 ? copy_old(file, path, bytes) : output_append(file, HEADER, strlen(HEADER));
}

bool winners_add(output_file *file, const gemmlab_problem *problem, const gemmlab_card *card, cache_mode mode,
                 const result *winner, const result *untuned) {
  char untuned_us[32] = "";
  if (result_has_time(untuned, mode))
    snprintf(untuned_us, sizeof untuned_us, "%.6g", untuned->timings[mode].us.median);
  const features extras = features_of(problem);
  char *row =
      formatted("%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",%c%c,%.0" PRId64 ",%.0" PRId64
                ",%s,%s,%s,%s,%.6g,%s,%s," GEMMLAB_VERSION ",%s,%s\n",
                gemmlab_type_name(problem->type), problem->m, problem->n, problem->k, "NT"[problem->trans_a],
                "NT"[problem->trans_b], extras.batch, extras.groups, out_type_name(extras),
                epilogue_name(extras), cache_mode_name(mode), winner->choice, winner->timings[mode].us.median,
                untuned->choice, untuned_us, gemmlab_name_card(card).text, scaling_name(problem->scaling));
  const bool added = output_append(file, row, strlen(row));
  free(row);
  return added;
}
