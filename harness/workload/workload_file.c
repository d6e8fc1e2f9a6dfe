#include "harness/workload/workload_file.h"

#include "harness/base/complain.h"
#include "harness/base/input_file.h"
#include "harness/workload/cublaslt_log.h"
#include "harness/workload/json_file.h"
#include "harness/workload/shapes_csv.h"
#include "harness/workload/tunableop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = 1 << 20 };
#define TRY_RECORD "'gemmlab record --out FILE -- COMMAND' lists a program's products"

static bool head_has(const input_file *input, const char *mark) {
  return memmem(input->text, input->length, mark, strlen(mark));
}

static bool starts_as_json(const char *text) {
  static const char blanks[] = " \t\r\n";
  text += strncmp(text, "\ufeff", 3) == 0 ? 3 : 0;
  text += strspn(text, blanks);
  const char *inside = *text == '{' ? "\"}" : *text == '[' ? "{[]" : NULL;
  return inside && strchr(inside, text[1 + strspn(text + 1, blanks)]);
}

/* The name of a format that is not read, or NULL. */
static const char *other_format(const input_file *input) {
  static const char *const formats[][2] = {
      {"I! cuBLAS (", "cuBLAS's API log"},
      {"I! CuDNN (", "cuDNN's API log"},
      {"[HIPBLASLT][", "hipBLASLt's log"},
      {"==PROF==", "Nsight Compute's output"},
      {"NVIDIA Tegra Profiler Report", "an Nsight Systems report"},
      {"SQLite format 3", "an SQLite database"},
      {"Self CPU time total", "the PyTorch profiler's table, not its trace"}};
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (head_has(input, formats[i][0]))
      return formats[i][1];
  return NULL;
}

static bool read_csv(tally *tally, const char *text, size_t size, bool column_major) {
  csv_table *table = csv_parse(tally->source, text, size, SHAPES_CSV_REQUIRED);
  const bool is_read = table && read_shapes_csv(tally, table, column_major);
  csv_free(table);
  return is_read;
}

/* Returns whether `read_line` knew any line. Other output may come first, but not without end. */
static bool read_lines(tally *tally, input_file *input, bool (*read_line)(struct tally *, char *, bool)) {
  bool knows_any = false, is_whole;
  for (char *line; !tally->is_full && (knows_any || input->position <= CSV_MAX_BYTES) &&
                   (line = input_line(input, &is_whole));)
    knows_any |= read_line(tally, line, is_whole);
  return knows_any;
}

/* Most inputs of no known format were meant as shapes files, whose reader says what is amiss. */
static void reject_as_csv(const char *path, const char *head, size_t size) {
  csv_free(csv_parse(path, head, size, SHAPES_CSV_REQUIRED));
  if (strstr(last_complaint(), "no header"))
    fputs("Nor is it a log, trace or config.json that 'gemmlab shapes' reads; " TRY_RECORD ".\n", stderr);
}

static bool read_log(tally *tally, input_file *input) {
  const char *format = other_format(input);
  const size_t head_size = input->length;
  char *head = memcpy(must_have(malloc(head_size + 1)), input->text, head_size + 1);
  const bool is_log = read_lines(tally, input, read_cublaslt_line), is_read = tally_has_met_any(tally);
  if (!is_read && format)
    complain("%s is %s, which gemmlab does not read; " TRY_RECORD, input->path, format);
  else if (!is_read && is_log)
    complain(
        "%s is a cuBLASLt log with no product in it, which takes CUBLASLT_LOG_LEVEL=2 or more; " TRY_RECORD,
        input->path);
  else if (!is_read && !input->has_failed && input_is_within(input, CSV_MAX_BYTES))
    reject_as_csv(input->path, head, head_size);
  free(head);
  return is_read;
}

static bool read_any(tally *tally, input_file *input, reading_options *options) {
  input_fill(input, HEAD_BYTES);
  if (input->has_failed)
    return false;
  /* The output that a log is mixed with may look like any of the others. */
  const bool is_log = head_has(input, CUBLASLT_MARK) && head_has(input, "Adesc=");
  const bool is_json = !is_log && starts_as_json(input->text);
  if (!is_log && !is_json && csv_has_header(input->text, SHAPES_CSV_REQUIRED))
    return input_fill_all(input, CSV_MAX_BYTES) &&
           read_csv(tally, input->text, input->length, options->column_major);
  if (options->column_major)
    complain("note: --column-major is for CSV files of m, n and k, and does not apply to %s", input->path);
  if (is_json)
    return read_json_file(tally, input, options);
  if (!is_log && strcasestr(input->text, TUNABLEOP_MARK))
    return read_lines(tally, input, read_tunableop_line);
  if (!is_log && head_has(input, "Validator,PT_VERSION"))
    return complain("%s is a TunableOp file with no product in it", input->path);
  return read_log(tally, input);
}

bool shapes_add_file(shape_list *list, const char *path, reading_options *options) {
  input_file input;
  if (!input_open(&input, path))
    return false;
  tally tally = {.source = path, .ignore_types = options->ignore_types};
  const bool is_read = read_any(&tally, &input, options) && !input.has_failed && tally_finish(&tally, list);
  tally_free(&tally);
  input_close(&input);
  return is_read;
}
