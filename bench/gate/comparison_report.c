#include "bench/gate/comparison_report.h"

#include "bench/cli/named_files.h"
#include "bench/cli/options.h"
#include "harness/base/numbers.h"
#include "harness/base/text.h"
#include "harness/results/gate.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MARKDOWN_ROWS = 200, MOST_RERUNS = 20 };

/* ---- Options ---- */

comparison_report default_comparison_report(void) {
  return (comparison_report){
      .limits = {.min_slowdown = DEFAULT_GATE_SETTINGS.min_slowdown, .sure_slowdown = 0.15}};
}

double parse_percent(const char *what, const char *text) {
  const size_t length = strlen(text);
  char *number = must_have(strndup(text, length - (length > 0 && text[length - 1] == '%')));
  char *in_percent = formatted("%s (in percent)", what);
  double percent = 0;
  require(parse_real(in_percent, number, 0.2, 10000, &percent));
  free(number);
  free(in_percent);
  return percent / 100;
}

static void take_path(comparison_report *report, report_file file) {
  static const char *const options[REPORT_FILE_COUNT] = {
      [REPORT_MARKDOWN] = "--markdown", [REPORT_JUNIT] = "--junit", [REPORT_JSON] = "--json"};
  name_output_file(options[file], optarg);
  report->paths[file] = optarg;
}

void take_judging_option(comparison_report *report, int code) {
  if (code == OPTION_MIN_SLOWDOWN)
    report->limits.min_slowdown = parse_percent("--min-slowdown", optarg);
  else if (code == OPTION_ALLOW_OTHER_CARD)
    report->limits.allows_other_card = true;
  else
    take_path(report, code - 1);
}

bool open_comparison_report(comparison_report *report, const char *csv_path) {
  int on_standard_output = is_standard_stream(csv_path);
  for (int file = 0; file < REPORT_FILE_COUNT; file++)
    on_standard_output += is_standard_stream(report->paths[file]);
  if (on_standard_output > 1)
    usage_error("only one of --out, --markdown, --junit and --json can be '-'");
  report->table = on_standard_output ? stderr : stdout;
  for (int file = 0; file < REPORT_FILE_COUNT; file++)
    if (report->paths[file] && !output_open(&report->files[file], report->paths[file]))
      return false;
  if (csv_path)
    report->csv = csv_create(csv_path, "row,outcome,base_us,new_us,change,change_lo,change_hi,note,format");
  return !csv_path || report->csv;
}

/* ---- Words ---- */

typedef struct cell {
  char text[48];
} cell;

/* Empty unless the figure is known. */
__attribute__((format(printf, 2, 3))) static cell cell_of(double figure, const char *format, ...) {
  cell cell = {""};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cell.text, isnan(figure) ? 1 : sizeof cell.text, format, arguments);
  va_end(arguments);
  return cell;
}

static cell time_cell(double us) { return cell_of(us, "%.*f", us < 10 ? 3 : us < 1000 ? 2 : 0, us); }

static cell change_cell(const comparison *row) { return cell_of(row->change, "%+.1f%%", 100 * row->change); }

static cell interval_cell(const comparison *row) {
  return cell_of(row->change_low, "%+.1f to %+.1f%%", 100 * row->change_low, 100 * row->change_high);
}

static bool is_suspect(const comparison *comparison) { return comparison->judgement <= JUDGED_INCONCLUSIVE; }

static size_t count_of(const comparison_list *list, judgement judgement) {
  size_t count = 0;
  for (size_t i = 0; i < list->count; i++)
    count += list->items[i].judgement == judgement;
  return count;
}

static void write_verdict(FILE *stream, const comparison_list *list) {
  const exit_status status = status_of_comparisons(list);
  const bool compared_nothing = list->count == 0 || list->items[0].judgement > JUDGED_FINE;
  fputs(status == EXIT_FINE    ? "No regression"
        : status == EXIT_FAULT ? "Regression"
        : compared_nothing     ? "Inconclusive, as no row has a time on both sides"
                               : "Inconclusive",
        stream);
  const char *separator = ": ";
  for (judgement judgement = 0; judgement < JUDGEMENT_COUNT; judgement++)
    if (count_of(list, judgement) > 0) {
      fprintf(stream, "%s%zu %s", separator, count_of(list, judgement), judgement_name(judgement));
      separator = ", ";
    }
  fputs(".\n", stream);
}

/* The caller frees it. */
static char *rerun_command(const comparison_report *report, const saved_row *row) {
  char *command;
  size_t length;
  FILE *stream = must_have(open_memstream(&command, &length));
  if (report->rerun_is_whole || row_can_be_selected(row)) {
    fputs(report->rerun ? report->rerun : row->kind->command, stream);
    if (!report->rerun_is_whole)
      write_row_selection(stream, row);
  } else {
    fputs("# the command that wrote the row ", stream);
    write_text(stream, TEXT_PLAIN, row->name);
  }
  fclose(stream);
  return command;
}

/* Indented, which in Markdown makes a block of code that no name can break out of. */
static void write_reruns(FILE *stream, const comparison_report *report, const comparison_list *list) {
  const size_t most = report->rerun_is_whole ? 1 : MOST_RERUNS;
  for (size_t i = 0; i < list->count && i < most && is_suspect(&list->items[i]); i++) {
    char *command = rerun_command(report, list->items[i].row);
    fprintf(stream, "%s    %s\n", i == 0 ? "\nTo measure the suspects again, worst first:\n\n" : "", command);
    free(command);
  }
}

/* ---- Formats ---- */

/* Rows that neither side ran are only counted. They sort last. */
static size_t listed_count(const comparison_list *list) {
  return list->count - count_of(list, JUDGED_SKIPPED);
}

static void write_table(FILE *stream, const comparison_report *report, const comparison_list *list) {
  const size_t listed = listed_count(list);
  int width = 3;
  for (size_t i = 0; i < listed; i++)
    width = (int)fmax(width, (double)strlen(list->items[i].row->name));
  const char *const layout = "%*s  %-12s %10s %10s %8s  %-18s ";
  if (listed > 0) {
    fputs("row", stream);
    fprintf(stream, layout, width - 3, "", "outcome", "base us", "new us", "change", "95% interval");
    fputs("note\n", stream);
  }
  for (const comparison *comparison = list->items; comparison < list->items + listed; comparison++) {
    write_text(stream, TEXT_PLAIN, comparison->row->name);
    fprintf(stream, layout, width - (int)strlen(comparison->row->name), "",
            judgement_name(comparison->judgement), time_cell(comparison->base_us).text,
            time_cell(comparison->new_us).text, change_cell(comparison).text, interval_cell(comparison).text);
    write_text(stream, TEXT_PLAIN, comparison->note);
    fputc('\n', stream);
  }
  write_reruns(stream, report, list);
  fputs(listed > 0 ? "\n" : "", stream);
  write_verdict(stream, list);
}

static void write_markdown(FILE *stream, const comparison_report *report, const comparison_list *list) {
  fputs("### gemmlab\n\n", stream);
  write_verdict(stream, list);
  write_reruns(stream, report, list);
  fputs(
      "\n| row | outcome | base us | new us | change | 95% interval | note |\n|---|---|--:|--:|--:|---|---|\n",
      stream);
  const size_t listed = listed_count(list);
  for (size_t i = 0; i < listed && i < MOST_MARKDOWN_ROWS; i++) {
    const comparison *comparison = &list->items[i];
    const char *stress = is_suspect(comparison) ? "**" : "";
    fputs("| ", stream);
    write_text(stream, TEXT_MARKDOWN, comparison->row->name);
    fprintf(stream, " | %s%s%s | %s | %s | %s | %s | ", stress, judgement_name(comparison->judgement), stress,
            time_cell(comparison->base_us).text, time_cell(comparison->new_us).text,
            change_cell(comparison).text, interval_cell(comparison).text);
    write_text(stream, TEXT_MARKDOWN, comparison->note);
    fputs(" |\n", stream);
  }
  if (listed > MOST_MARKDOWN_ROWS)
    fprintf(stream, "\nThese are the worst %d of %zu rows.\n", MOST_MARKDOWN_ROWS, listed);
}

static void write_junit_case(FILE *stream, const comparison_report *report, const comparison *comparison) {
  fputs("    <testcase classname=\"gemmlab\" name=\"", stream);
  write_text(stream, TEXT_XML, comparison->row->name);
  if (!is_suspect(comparison) && comparison->judgement != JUDGED_SKIPPED) {
    fputs("\"/>\n", stream);
    return;
  }
  const char *element = comparison->judgement <= JUDGED_REGRESSED ? "failure" : "skipped";
  char *command = rerun_command(report, comparison->row);
  fprintf(stream, "\">\n      <%s message=\"%s: %s%s", element, judgement_name(comparison->judgement),
          change_cell(comparison).text, is_comparable(comparison) && *comparison->note ? ", " : "");
  write_text(stream, TEXT_XML, comparison->note);
  fputs("\">", stream);
  write_text(stream, TEXT_XML, command);
  fprintf(stream, "</%s>\n    </testcase>\n", element);
  free(command);
}

static void write_junit(FILE *stream, const comparison_report *report, const comparison_list *list) {
  fprintf(stream,
          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
          "  <testsuite name=\"gemmlab\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
          list->count, count_of(list, JUDGED_BROKEN) + count_of(list, JUDGED_REGRESSED),
          count_of(list, JUDGED_INCONCLUSIVE) + count_of(list, JUDGED_SKIPPED));
  for (size_t i = 0; i < list->count; i++)
    write_junit_case(stream, report, &list->items[i]);
  fputs("  </testsuite>\n</testsuites>\n", stream);
}

static void write_json(FILE *stream, const comparison_report *report, const comparison_list *list) {
  (void)report;
  const char *separator = "";
  fputc('[', stream);
  for (const comparison *comparison = list->items; comparison < list->items + list->count; comparison++) {
    if (isnan(comparison->new_us))
      continue;
    fprintf(stream, "%s\n  {\"name\": ", separator);
    write_text(stream, TEXT_JSON, comparison->row->name);
    fprintf(stream, ", \"unit\": \"us\", \"value\": %.6g, \"range\": \"\u00b1 %.3g\"}", comparison->new_us,
            comparison->new_range_us);
    separator = ",";
  }
  fputs("\n]\n", stream);
}

static bool write_csv(csv_writer *csv, const comparison_list *list) {
  for (const comparison *comparison = list->items; comparison < list->items + list->count; comparison++) {
    csv_put_text(csv, "row", comparison->row->name);
    csv_put_text(csv, "outcome", judgement_name(comparison->judgement));
    csv_put_real(csv, "base_us", comparison->base_us);
    csv_put_real(csv, "new_us", comparison->new_us);
    csv_put_real(csv, "change", comparison->change);
    csv_put_real(csv, "change_lo", comparison->change_low);
    csv_put_real(csv, "change_hi", comparison->change_high);
    csv_put_text(csv, "note", comparison->note);
    csv_put_integer(csv, "format", 1);
    csv_end_row(csv);
  }
  return csv_finish(csv);
}

exit_status finish_comparison_report(comparison_report *report, comparison_list *list) {
  static void (*const writers[REPORT_FILE_COUNT])(FILE *, const comparison_report *,
                                                  const comparison_list *) = {
      [REPORT_MARKDOWN] = write_markdown, [REPORT_JUNIT] = write_junit, [REPORT_JSON] = write_json};
  sort_worst_first(list);
  bool is_written = !report->csv || write_csv(report->csv, list);
  for (int file = 0; file < REPORT_FILE_COUNT; file++)
    if (report->paths[file]) {
      writers[file](report->files[file].stream, report, list);
      is_written &= output_commit(&report->files[file]);
    }
  write_table(report->table, report, list);
  return is_written ? status_of_comparisons(list) : EXIT_ENVIRONMENT;
}
