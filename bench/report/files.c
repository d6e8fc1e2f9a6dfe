#include "bench/report/files.h"

#include "harness/base/complain.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 1 << 16, USUAL_NAME_COUNT = RESULT_KIND_COUNT + 1 };

bool number_at(const report_file *file, size_t row, const char *column, double *value) {
  *value = NAN;
  const int index = csv_column(file->table, column);
  if (*text_at(file, row, column) && !csv_real(file->table, row, index, value))
    return false;
  /* A wrong kernel's error and a diverged loss can be any number, but no axis reaches them. */
  if (fabs(*value) > 1e30 || (*value != 0 && fabs(*value) < 1e-30)) {
    *value = NAN;
    if (strcmp(column, "error") != 0 && strcmp(column, "loss") != 0)
      return csv_reject(file->table, row, index, "no measurement gives a number of that size");
  }
  return true;
}

static bool mentions(const char *path, const char *word) {
  char head[HEAD_BYTES] = {0};
  FILE *stream = fopen(path, "re");
  const bool found = stream && fread(head, 1, sizeof head - 1, stream) && strcasestr(head, word);
  if (stream)
    fclose(stream);
  return found;
}

static char *name_of(const char *path) {
  char *name = must_have(strdup(basename(path)));
  char *ending = strcasestr(name, ".csv");
  if (ending && ending != name)
    *ending = 0;
  return name;
}

static bool add_file(report_files *saved, size_t run, const char *path) {
  report_file file = {.run = run, .has_epochs = mentions(path, "epoch") && !mentions(path, "status")};
  file.table = file.has_epochs ? csv_read(path, "epoch,loss") : read_results_table(path, &file.kind);
  if (!file.table)
    return false;
  file.name = name_of(path);
  saved->files = with_room(saved->files, saved->file_count, sizeof file);
  saved->files[saved->file_count++] = file;
  return true;
}

/* Labels a run by its folder's name, or by the whole path where that name is taken. */
static size_t add_run(report_files *saved, const char *path) {
  char *resolved = realpath(path, NULL);
  const char *label = resolved && *basename(resolved) ? basename(resolved) : path;
  for (size_t i = 0; i < saved->run_count; i++)
    if (strcmp(saved->runs[i], label) == 0)
      label = path;
  saved->runs = with_room((void *)saved->runs, saved->run_count, sizeof *saved->runs);
  saved->runs[saved->run_count] = must_have(strdup(label));
  free(resolved);
  return saved->run_count++;
}

static bool is_partial(const char *name) { return fnmatch("*.csv.partial", name, FNM_CASEFOLD) == 0; }

static int is_csv(const struct dirent *entry) {
  return entry->d_name[0] != '.' &&
         (fnmatch("*.csv", entry->d_name, FNM_CASEFOLD) == 0 || is_partial(entry->d_name));
}

/* USUAL_NAME_COUNT unless the name is gemm.csv, step.csv, reduce.csv or train.csv. */
static int usual_rank(const char *name) {
  for (int kind = 0; kind < USUAL_NAME_COUNT; kind++) {
    const char *usual = kind < RESULT_KIND_COUNT ? RESULT_KINDS[kind].name : "train";
    if (strncasecmp(name, usual, strlen(usual)) == 0 && strcasecmp(name + strlen(usual), ".csv") == 0)
      return kind;
  }
  return USUAL_NAME_COUNT;
}

static int usual_first(const struct dirent **left, const struct dirent **right) {
  const int order = usual_rank((*left)->d_name) - usual_rank((*right)->d_name);
  return order ? order : versionsort(left, right);
}

/* A folder may also hold lists of shapes, and what an interrupted run left. */
static bool add_if_results(report_files *saved, size_t run, const char *path) {
  const bool looks_right = mentions(path, "status") || mentions(path, "epoch");
  if (!looks_right && usual_rank(basename(path)) == USUAL_NAME_COUNT) {
    complain("passing over %s, which holds no results", path);
    return true;
  }
  if (is_partial(path)) {
    char *finished = must_have(strndup(path, strlen(path) - strlen(".partial")));
    const bool has_finished = access(finished, F_OK) == 0;
    free(finished);
    complain("%s %s, from a run that did not finish", has_finished ? "passing over" : "using", path);
    if (has_finished)
      return true;
  }
  return add_file(saved, run, path);
}

static bool add_folder(report_files *saved, const char *folder) {
  struct dirent **entries;
  const int count = scandir(folder, &entries, is_csv, usual_first);
  if (count < 0)
    return complain("cannot read %s: %s", folder, strerror(errno));
  const size_t run = add_run(saved, folder), files_before = saved->file_count;
  bool fine = true;
  for (int i = 0; i < count; i++) {
    char *path = formatted("%s/%s", folder, entries[i]->d_name);
    fine = fine && add_if_results(saved, run, path);
    free(path);
    free(entries[i]);
  }
  free((void *)entries);
  if (fine && saved->file_count == files_before)
    return complain("%s holds no results; `make bench` or `gemmlab run --out FILE.csv` writes them", folder);
  return fine;
}

bool read_report_files(report_files *saved, char *const paths[], size_t count) {
  *saved = (report_files){0};
  size_t run_of_files = SIZE_MAX;
  for (size_t i = 0; i < count; i++) {
    struct stat entry;
    if (stat(paths[i], &entry) != 0)
      return complain("cannot read %s: %s", paths[i], strerror(errno));
    if (!S_ISDIR(entry.st_mode) && !S_ISREG(entry.st_mode))
      return complain("%s is neither a folder nor a file", paths[i]);
    if (S_ISREG(entry.st_mode) && run_of_files == SIZE_MAX)
      run_of_files = add_run(saved, paths[i]);
    if (!(S_ISDIR(entry.st_mode) ? add_folder(saved, paths[i]) : add_file(saved, run_of_files, paths[i])))
      return false;
  }
  return true;
}

void free_report_files(report_files *saved) {
  for (size_t i = 0; i < saved->file_count; i++) {
    free(saved->files[i].name);
    csv_free(saved->files[i].table);
  }
  for (size_t i = 0; i < saved->run_count; i++)
    free(saved->runs[i]);
  free(saved->files);
  free((void *)saved->runs);
}
