#include "bench/report/saved.h"

#include "harness/complain.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KIND_COUNT = SAVED_TRAIN + 1, HEAD_BYTES = 1 << 16 };

static const struct {
  const char *name, *columns;
} KINDS[KIND_COUNT] = {
    [SAVED_GEMM] = {"gemm", "type,m,n,k"},
    [SAVED_STEP] = {"step", "layers,batch"},
    [SAVED_REDUCE] = {"reduce", "op,type,n"},
    [SAVED_TRAIN] = {"train", "epoch,loss"},
};

const char *saved_kind_name(saved_kind kind) { return KINDS[kind].name; }

bool saved_number(const saved_file *file, size_t row, const char *column, double *value) {
  *value = NAN;
  return !*saved_text(file, row, column) ||
         csv_real(file->table, row, csv_column(file->table, column), value);
}

static bool has_columns(const csv_table *table, const char *columns) {
  char names[32];
  snprintf(names, sizeof names, "%s", columns);
  for (char *rest = names; rest;)
    if (csv_column(table, strsep(&rest, ",")) == CSV_NO_COLUMN)
      return false;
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

static bool add_file(saved_results *saved, size_t run, const char *path) {
  const bool is_training = mentions(path, "epoch") && !mentions(path, "status");
  csv_table *table = csv_read(path, is_training ? KINDS[SAVED_TRAIN].columns : "kernel,status,time_us");
  if (!table)
    return false;
  int kind = is_training ? SAVED_TRAIN : SAVED_GEMM;
  while (!is_training && kind < SAVED_TRAIN && !has_columns(table, KINDS[kind].columns))
    kind++;
  saved->files = with_room(saved->files, saved->file_count, sizeof *saved->files);
  saved->files[saved->file_count++] = (saved_file){run, name_of(path), (saved_kind)kind, table};
  return is_training || kind != SAVED_TRAIN ||
         complain("%s needs the columns %s (products), %s (steps) or %s (reductions)", path,
                  KINDS[SAVED_GEMM].columns, KINDS[SAVED_STEP].columns, KINDS[SAVED_REDUCE].columns);
}

/* Labels a run by its folder's name, or by the whole path where that name is taken. */
static size_t add_run(saved_results *saved, const char *path) {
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

/* KIND_COUNT unless the name is gemm.csv, step.csv, reduce.csv or train.csv. */
static int usual_place(const char *name) {
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    const size_t length = strlen(KINDS[kind].name);
    if (strncasecmp(name, KINDS[kind].name, length) == 0 && strcasecmp(name + length, ".csv") == 0)
      return kind;
  }
  return KIND_COUNT;
}

static int usual_first(const struct dirent **left, const struct dirent **right) {
  const int order = usual_place((*left)->d_name) - usual_place((*right)->d_name);
  return order ? order : versionsort(left, right);
}

/* A folder may also hold lists of shapes, and what an interrupted run left. */
static bool add_if_results(saved_results *saved, size_t run, const char *path) {
  const bool looks_right = mentions(path, "status") || mentions(path, "epoch");
  if (!looks_right && usual_place(basename(path)) == KIND_COUNT) {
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

static bool add_folder(saved_results *saved, const char *folder) {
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

bool saved_read(saved_results *saved, char *const paths[], size_t count) {
  *saved = (saved_results){0};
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

void saved_free(saved_results *saved) {
  for (size_t i = 0; i < saved->file_count; i++) {
    free(saved->files[i].name);
    csv_free(saved->files[i].table);
  }
  for (size_t i = 0; i < saved->run_count; i++)
    free(saved->runs[i]);
  free(saved->files);
  free((void *)saved->runs);
}
