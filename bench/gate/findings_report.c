#include "bench/gate/findings_report.h"

#include "bench/cli/named_files.h"
#include "bench/cli/options.h"
#include "harness/base/numbers.h"
#include "harness/base/text.h"
#include "harness/results/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MARKDOWN_ROWS = 200, MOST_RERUNS = 20 };

/* ---- Options ---- */

findings_report default_findings_report(void) {
  return (findings_report){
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

static void take_path(findings_report *report, report_file file) {
  static const char *const options[REPORT_FILE_COUNT] = {
      [REPORT_MARKDOWN] = "--markdown", [REPORT_JUNIT] = "--junit", [REPORT_JSON] = "--json"};
  name_output_file(options[file], optarg);
  report->paths[file] = optarg;
}

void take_judging_option(findings_report *report, int code) {
  if (code == OPTION_MIN_SLOWDOWN)
    report->limits.min_slowdown = parse_percent("--min-slowdown", optarg);
  else if (code == OPTION_ALLOW_OTHER_CARD)
    report->limits.allows_other_card = true;
  else
    take_path(report, code - 1);
}

bool open_findings_report(findings_report *report, const char *csv_path) {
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

static cell time_cell(double us) {
  cell cell = {""};
  if (!isnan(us))
    snprintf(cell.text, sizeof cell.text, "%.*f", us < 10 ? 3 : us < 1000 ? 2 : 0, us);
  return cell;
}

static cell change_cell(const finding *finding) {
  cell cell = {""};
  if (is_comparable(finding))
    snprintf(cell.text, sizeof cell.text, "%+.1f%%", 100 * finding->change);
  return cell;
}

static cell interval_cell(const finding *finding) {
  cell cell = {""};
  if (!isnan(finding->change_low))
    snprintf(cell.text, sizeof cell.text, "%+.1f to %+.1f%%", 100 * finding->change_low,
             100 * finding->change_high);
  return cell;
}

static bool is_suspect(const finding *finding) { return finding->outcome <= OUTCOME_INCONCLUSIVE; }

static size_t count_of(const finding_list *findings, outcome outcome) {
  size_t count = 0;
  for (size_t i = 0; i < findings->count; i++)
    count += findings->items[i].outcome == outcome;
  return count;
}

static bool has_compared_nothing(const finding_list *findings) {
  return findings->count == 0 || findings->items[0].outcome > OUTCOME_FINE;
}

static void write_verdict(FILE *stream, const finding_list *findings) {
  const exit_status status = status_of_findings(findings);
  fputs(status == EXIT_FINE              ? "No regression"
        : status == EXIT_FAULT           ? "Regression"
        : has_compared_nothing(findings) ? "Inconclusive, as no row has a time on both sides"
                                         : "Inconclusive",
        stream);
  const char *separator = ": ";
  for (outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
    if (count_of(findings, outcome) > 0) {
      fprintf(stream, "%s%zu %s", separator, count_of(findings, outcome), outcome_name(outcome));
      separator = ", ";
    }
  fputs(".\n", stream);
}

/* The caller frees it. */
static char *rerun_command(const findings_report *report, const saved_row *row) {
  static const char *const writers[] = {
      [KIND_GEMM] = "gemmlab run", [KIND_STEP] = "gemmlab step", [KIND_REDUCE] = "gemmlab reduce"};
  char *command;
  size_t length;
  FILE *stream = must_have(open_memstream(&command, &length));
  fputs(report->rerun ? report->rerun : writers[row->kind], stream);
  if (!report->rerun_is_whole)
    write_row_selection(stream, row);
  fclose(stream);
  return command;
}

/* Indented, which in Markdown makes a block of code that no name can break out of. */
static void write_reruns(FILE *stream, const findings_report *report, const finding_list *findings) {
  const size_t most = report->rerun_is_whole ? 1 : MOST_RERUNS;
  for (size_t i = 0; i < findings->count && i < most && is_suspect(&findings->items[i]); i++) {
    char *command = rerun_command(report, findings->items[i].row);
    fprintf(stream, "%s    %s\n", i == 0 ? "\nTo measure the suspects again, worst first:\n\n" : "", command);
    free(command);
  }
}

/* ---- Formats ---- */

/* Rows that neither side ran are only counted. They sort last. */
static size_t listed_count(const finding_list *findings) {
  return findings->count - count_of(findings, OUTCOME_SKIPPED);
}

static void write_table(FILE *stream, const findings_report *report, const finding_list *findings) {
  const size_t listed = listed_count(findings);
  int width = 3;
  for (size_t i = 0; i < listed; i++)
    width = (int)fmax(width, (double)strlen(findings->items[i].row->name));
  const char *const layout = "%*s  %-12s %10s %10s %8s  %-18s ";
  if (listed > 0) {
    fputs("row", stream);
    fprintf(stream, layout, width - 3, "", "outcome", "base us", "new us", "change", "95% interval");
    fputs("note\n", stream);
  }
  for (const finding *finding = findings->items; finding < findings->items + listed; finding++) {
    write_text(stream, TEXT_PLAIN, finding->row->name);
    fprintf(stream, layout, width - (int)strlen(finding->row->name), "", outcome_name(finding->outcome),
            time_cell(finding->base_us).text, time_cell(finding->new_us).text, change_cell(finding).text,
            interval_cell(finding).text);
    write_text(stream, TEXT_PLAIN, finding->note);
    fputc('\n', stream);
  }
  write_reruns(stream, report, findings);
  fputs(listed > 0 ? "\n" : "", stream);
  write_verdict(stream, findings);
}

static void write_markdown(FILE *stream, const findings_report *report, const finding_list *findings) {
  fputs("### gemmlab\n\n", stream);
  write_verdict(stream, findings);
  write_reruns(stream, report, findings);
  fputs(
      "\n| row | outcome | base us | new us | change | 95% interval | note |\n|---|---|--:|--:|--:|---|---|\n",
      stream);
  const size_t listed = listed_count(findings);
  for (size_t i = 0; i < listed && i < MOST_MARKDOWN_ROWS; i++) {
    const finding *finding = &findings->items[i];
    const char *stress = is_suspect(finding) ? "**" : "";
    fputs("| ", stream);
    write_text(stream, TEXT_MARKDOWN, finding->row->name);
    fprintf(stream, " | %s%s%s | %s | %s | %s | %s | ", stress, outcome_name(finding->outcome), stress,
            time_cell(finding->base_us).text, time_cell(finding->new_us).text, change_cell(finding).text,
            interval_cell(finding).text);
    write_text(stream, TEXT_MARKDOWN, finding->note);
    fputs(" |\n", stream);
  }
  if (listed > MOST_MARKDOWN_ROWS)
    fprintf(stream, "\nThese are the worst %d of %zu rows.\n", MOST_MARKDOWN_ROWS, listed);
}

static void write_junit_case(FILE *stream, const findings_report *report, const finding *finding) {
  fputs("    <testcase classname=\"gemmlab\" name=\"", stream);
  write_text(stream, TEXT_XML, finding->row->name);
  if (!is_suspect(finding) && finding->outcome != OUTCOME_SKIPPED) {
    fputs("\"/>\n", stream);
    return;
  }
  const char *element = finding->outcome <= OUTCOME_REGRESSED ? "failure" : "skipped";
  char *command = rerun_command(report, finding->row);
  fprintf(stream, "\">\n      <%s message=\"%s: %s%s", element, outcome_name(finding->outcome),
          change_cell(finding).text, is_comparable(finding) && *finding->note ? ", " : "");
  write_text(stream, TEXT_XML, finding->note);
  fputs("\">", stream);
  write_text(stream, TEXT_XML, command);
  fprintf(stream, "</%s>\n    </testcase>\n", element);
  free(command);
}

static void write_junit(FILE *stream, const findings_report *report, const finding_list *findings) {
  fprintf(stream,
          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
          "  <testsuite name=\"gemmlab\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
          findings->count, count_of(findings, OUTCOME_BROKEN) + count_of(findings, OUTCOME_REGRESSED),
          count_of(findings, OUTCOME_INCONCLUSIVE) + count_of(findings, OUTCOME_SKIPPED));
  for (size_t i = 0; i < findings->count; i++)
    write_junit_case(stream, report, &findings->items[i]);
  fputs("  </testsuite>\n</testsuites>\n", stream);
}

static void write_json(FILE *stream, const findings_report *report, const finding_list *findings) {
  (void)report;
  const char *separator = "";
  fputc('[', stream);
  for (const finding *finding = findings->items; finding < findings->items + findings->count; finding++) {
    if (isnan(finding->new_us))
      continue;
    fprintf(stream, "%s\n  {\"name\": ", separator);
    write_text(stream, TEXT_JSON, finding->row->name);
    fprintf(stream, ", \"unit\": \"us\", \"value\": %.6g, \"range\": \"\u00b1 %.3g\"}", finding->new_us,
            finding->new_range_us);
    separator = ",";
  }
  fputs("\n]\n", stream);
}

static bool write_csv(csv_writer *csv, const finding_list *findings) {
  for (const finding *finding = findings->items; finding < findings->items + findings->count; finding++) {
    csv_put_text(csv, "row", finding->row->name);
    csv_put_text(csv, "outcome", outcome_name(finding->outcome));
    csv_put_real(csv, "base_us", finding->base_us);
    csv_put_real(csv, "new_us", finding->new_us);
    csv_put_real(csv, "change", finding->change);
    csv_put_real(csv, "change_lo", finding->change_low);
    csv_put_real(csv, "change_hi", finding->change_high);
    csv_put_text(csv, "note", finding->note);
    csv_put_integer(csv, "format", 1);
    csv_end_row(csv);
  }
  return csv_finish(csv);
}

exit_status finish_findings_report(findings_report *report, finding_list *findings) {
  static void (*const writers[REPORT_FILE_COUNT])(FILE *, const findings_report *, const finding_list *) = {
      [REPORT_MARKDOWN] = write_markdown, [REPORT_JUNIT] = write_junit, [REPORT_JSON] = write_json};
  sort_worst_first(findings);
  bool is_written = !report->csv || write_csv(report->csv, findings);
  for (int file = 0; file < REPORT_FILE_COUNT; file++)
    if (report->paths[file]) {
      writers[file](report->files[file].stream, report, findings);
      is_written &= output_commit(&report->files[file]);
    }
  write_table(report->table, report, findings);
  return is_written ? status_of_findings(findings) : EXIT_ENVIRONMENT;
}
