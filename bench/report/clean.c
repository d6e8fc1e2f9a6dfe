/* The CSV files that plots/ reads: one dialect, fixed columns, every derived figure included. */
#include "bench/report/rows.h"
#include "harness/check/inputs.h"
#include "harness/csv/csv_writer.h"
#include "harness/results/saved_results.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW_TEXTS "type,name,choice,arithmetic,note,device,driver,cuda,cublas,commit,environment,throttled"
#define ROW_NUMBERS "m,calls,error,intensity,peak_gflops,peak_gbps,estimate_us,fallback_share"
#define EPOCH_NUMBERS "loss,train_accuracy,test_accuracy,train_s,eval_s"

typedef struct report_data {
  const report_files *saved;
  report_rows rows;
} report_data;

static void put_source(csv_writer *csv, const report_file *file) {
  csv_put_integer(csv, "run", (int64_t)file->run);
  csv_put_text(csv, "file", file->name);
}

static bool copy_number(csv_writer *csv, const char *to, const report_file *file, size_t row,
                        const char *from) {
  double value;
  if (!number_at(file, row, from, &value))
    return false;
  csv_put_real(csv, to, value);
  return true;
}

static bool copy_cells(csv_writer *csv, const report_file *file, size_t row, const char *columns,
                       bool numbers) {
  char names[128];
  snprintf(names, sizeof names, "%s", columns);
  for (char *rest = names; rest;) {
    const char *name = strsep(&rest, ",");
    if (!numbers)
      csv_put_text(csv, name, text_at(file, row, name));
    else if (!copy_number(csv, name, file, row, name))
      return false;
  }
  return true;
}

static exit_status write_sources(csv_writer *csv, const report_data *data) {
  const report_files *saved = data->saved;
  for (const report_file *file = saved->files; file < saved->files + saved->file_count; file++) {
    put_source(csv, file);
    csv_put_text(csv, "label", saved->runs[file->run]);
    if (!csv_end_row(csv))
      return EXIT_ENVIRONMENT;
  }
  return EXIT_FINE;
}

static const char *inputs_of(const saved_row *row) {
  for (size_t i = 0; row->kind->keys[i].name; i++)
    if (row->keys[i] && strcmp(row->kind->keys[i].name, "inputs") == 0)
      return row->keys[i];
  return input_class_name(INPUTS_UNIFORM);
}

static const char *family_of(const char *name) {
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    if (strcmp(name, input_class_name(inputs)) == 0)
      return input_class_is_ordinary(inputs) ? "ordinary" : input_class_is_hard(inputs) ? "hard" : "other";
  return "other";
}

static bool put_row(csv_writer *csv, const report_row *row) {
  const report_file *file = row->file;
  put_source(csv, file);
  csv_put_text(csv, "kind", file->kind->name);
  csv_put_text(csv, "group", row->group);
  csv_put_text(csv, "inputs", inputs_of(&row->saved));
  csv_put_text(csv, "family", family_of(inputs_of(&row->saved)));
  csv_put_text(csv, "cache", *row->saved.cache ? row->saved.cache : cache_mode_name(CACHE_WARM));
  csv_put_text(csv, "kernel", row->saved.kernel);
  csv_put_text(csv, "case", row->label);
  csv_put_text(csv, "status", row_status_name(row->saved.status));
  csv_put_real(csv, "size", row->saved.size);
  csv_put_real(csv, "time_us", row->saved.time_us);
  csv_put_real(csv, "ratio", row->ratio);
  csv_put_real(csv, "gain", row->gain);
  csv_put_real(csv, "vs_first", row->vs_first);
  csv_put_integer(csv, "square", row->saved.is_square);
  csv_put_integer(csv, "winner", row->winner);
  csv_put_integer(csv, "file_winner", row->file_winner);
  csv_put_integer(csv, "disturbed", row->saved.was_disturbed);
  csv_put_integer(csv, "repeated", row->repeated);
  return copy_cells(csv, file, row->index, ROW_TEXTS, false) &&
         copy_cells(csv, file, row->index, ROW_NUMBERS, true) &&
         copy_cells(csv, file, row->index, PHASE_COLUMNS, true) &&
         copy_number(csv, "rate", file, row->index, file->kind->metrics.rate) &&
         copy_number(csv, "share", file, row->index, file->kind->metrics.share);
}

static exit_status write_rows(csv_writer *csv, const report_data *data) {
  for (size_t i = 0; i < data->rows.count; i++) {
    if (!put_row(csv, &data->rows.items[i]))
      return EXIT_USAGE;
    if (!csv_end_row(csv))
      return EXIT_ENVIRONMENT;
  }
  return EXIT_FINE;
}

static exit_status write_epochs(csv_writer *csv, const report_data *data) {
  const report_files *saved = data->saved;
  for (const report_file *file = saved->files; file < saved->files + saved->file_count; file++)
    for (size_t row = 0; file->has_epochs && row < csv_row_count(file->table); row++) {
      int64_t epoch;
      if (!csv_integer(file->table, row, csv_column(file->table, "epoch"), 0, INT32_MAX, &epoch) ||
          !copy_cells(csv, file, row, EPOCH_NUMBERS, true))
        return EXIT_USAGE;
      put_source(csv, file);
      csv_put_integer(csv, "epoch", epoch);
      csv_put_text(csv, "device", text_at(file, row, "device"));
      if (!csv_end_row(csv))
        return EXIT_ENVIRONMENT;
    }
  return EXIT_FINE;
}

static const struct {
  const char *name, *header;
  exit_status (*write)(csv_writer *csv, const report_data *data);
} FILES[] = {
    {"sources", "run,file,label", write_sources},
    {"rows",
     "run,file,kind,group,cache,kernel,case,status,size,time_us,ratio,gain,vs_first,square,winner,repeated,"
     "file_winner,disturbed,inputs,family,rate,share," ROW_NUMBERS "," PHASE_COLUMNS "," ROW_TEXTS,
     write_rows},
    {"epochs", "run,file,epoch,device," EPOCH_NUMBERS, write_epochs},
};

exit_status write_clean_files(const report_files *saved, const char *folder) {
  report_data data = {.saved = saved};
  exit_status status = read_report_rows(saved, &data.rows) ? EXIT_FINE : EXIT_USAGE;
  compare_report_rows(&data.rows);
  for (size_t i = 0; status == EXIT_FINE && i < sizeof FILES / sizeof *FILES; i++) {
    char *path = formatted("%s/%s.csv", folder, FILES[i].name);
    csv_writer *csv = csv_create(path, FILES[i].header);
    status = csv ? FILES[i].write(csv, &data) : EXIT_ENVIRONMENT;
    if (status != EXIT_FINE)
      csv_abandon(csv);
    else if (!csv_finish(csv))
      status = EXIT_ENVIRONMENT;
    free(path);
  }
  free_report_rows(&data.rows);
  return status;
}
