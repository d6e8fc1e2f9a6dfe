/* The CSV writer and reader. */
#include "harness/base/complain.h"
#include "harness/base/written_number.h"
#include "harness/csv/csv_reader.h"
#include "harness/csv/csv_writer.h"
#include "tests/support/scratch_file.h"

#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static csv_writer *writer_with_row(const char *name, const char *text) {
  csv_writer *writer = csv_create(scratch_path(name), "a,b");
  assert_non_null(writer);
  csv_put_integer(writer, "b", -7);
  csv_put_text(writer, "a", text);
  assert_true(csv_end_row(writer));
  return writer;
}

static void older_results_stay_until_the_new_are_whole(void **state) {
  (void)state;
  scratch_file("r.csv", "older");
  csv_writer *writer = writer_with_row("r.csv", "x");
  assert_string_equal(scratch_text("r.csv"), "older");
  assert_string_equal(scratch_text("r.csv.partial"), "a,b\nx,-7\n");
  csv_put_real(writer, "a", 1.23456789);
  csv_put_real(writer, "b", NAN);
  assert_true(csv_end_row(writer) && csv_finish(writer));
  assert_string_equal(scratch_text("r.csv"), "a,b\nx,-7\n1.23457,\n");
  assert_string_equal(scratch_text("r.csv.partial"), "(missing)");
}

static void a_full_disk_keeps_whole_rows_and_older_results(void **state) {
  (void)state;
  scratch_file("full.csv", "older");
  csv_writer *writer = writer_with_row("full.csv", "x");
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){12, before.rlim_max});
  csv_put_text(writer, "a", "too long to fit");
  const bool is_written = csv_end_row(writer);
  setrlimit(RLIMIT_FSIZE, &before);
  clearerr(stderr);
  assert_false(is_written);
  assert_false(csv_finish(writer));
  assert_string_equal(scratch_text("full.csv"), "older");
  assert_string_equal(scratch_text("full.csv.partial"), "a,b\nx,-7\n");
}

static void bad_paths_are_named(void **state) {
  (void)state;
  const char *const paths[] = {"/dev/full", "/", "/no/such/folder/r.csv"};
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    assert_null(csv_create(paths[i], "a"));
    assert_non_null(strstr(last_complaint(), paths[i]));
  }
}

static void a_link_is_written_through(void **state) {
  (void)state;
  scratch_file("target.csv", "older");
  assert_int_equal(symlink("target.csv", scratch_path("link.csv")), 0);
  assert_true(csv_finish(writer_with_row("link.csv", "x")));
  assert_string_equal(scratch_text("target.csv"), "a,b\nx,-7\n");
}

static void two_runs_cannot_write_one_file(void **state) {
  (void)state;
  csv_writer *writer = writer_with_row("shared.csv", "first");
  if (fork() == 0)
    _exit(!csv_create(scratch_path("shared.csv"), "a") && strstr(last_complaint(), "another process") ? 0
                                                                                                      : 1);
  int status = -1;
  wait(&status);
  assert_int_equal(status, 0);
  assert_true(csv_finish(writer));
  assert_string_equal(scratch_text("shared.csv"), "a,b\nfirst,-7\n");
}

static void text_stays_text(void **state) {
  (void)state;
  const char *const cases[][2] = {{"=1+1", "a,b\n'=1+1,-7\n"},
                                  {"@a,\"b\"", "a,b\n\"'@a,\"\"b\"\"\",-7\n"},
                                  {"<b>$(x) \u00e9", "a,b\n<b>$(x) \u00e9,-7\n"},
                                  {"two\nlines\x1b\xff", "a,b\n\"two lines??\",-7\n"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_true(csv_finish(writer_with_row("text.csv", cases[i][0])));
    assert_string_equal(scratch_text("text.csv"), cases[i][1]);
  }
}

static void any_text_is_read_back_as_written(void **state) {
  (void)state;
  static const char alphabet[] = "ab1,;|\"'=+-@#<\\ ";
  enum { ROWS = 2000, LONGEST = 8 };
  static char texts[ROWS][LONGEST + 1];
  unsigned short random[3] = {1};
  csv_writer *writer = csv_create(scratch_path("round.csv"), "a,b");
  for (int row = 0; row < ROWS; row++) {
    const long length = nrand48(random) % (LONGEST + 1);
    for (long i = 0; i < length; i++) /* a space only in the middle, since cells are trimmed */
      texts[row][i] = alphabet[nrand48(random) % (strlen(alphabet) - (i == 0 || i == length - 1))];
    csv_put_text(writer, "a", texts[row]);
    csv_put_integer(writer, "b", row);
    assert_true(csv_end_row(writer));
  }
  assert_true(csv_finish(writer));
  csv_table *table = csv_read(scratch_path("round.csv"), "a,b");
  assert_int_equal(csv_row_count(table), ROWS);
  for (int row = 0; row < ROWS; row++)
    assert_string_equal(csv_text(table, row, 0), texts[row]);
  csv_free(table);
}

static void numbers_are_read_in_every_country(void **state) {
  (void)state;
  const struct {
    const char *text;
    double value;
  } clear[] = {{"12.5", 12.5},           {"12,5", 12.5},      {"0,125", 0.125},       {"1234.567", 1234.567},
               {"1,024.5", 1024.5},      {"1.024,5", 1024.5}, {"1,048,576", 1048576}, {"1 024", 1024},
               {"1\u00a0024,5", 1024.5}, {"1'024", 1024},     {"1.250E+03", 1250},    {"-.5", -0.5}};
  for (size_t i = 0; i < sizeof clear / sizeof *clear; i++) {
    const written_number number = read_written_number(clear[i].text);
    assert_true(number.is_number && !number.is_ambiguous && (double)number.value == clear[i].value);
  }
  assert_true(read_written_number("1,024").is_ambiguous && read_written_number("102.400").is_ambiguous);
  const char *const others[] = {"",    "-",     "nan",     "inf",   "0x10", "1e999",
                                "12x", "1.2.3", "1,024,5", "10 24", "1e"};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    assert_false(read_written_number(others[i]).is_number);
}

/* The first row's t, or NAN if it is refused. */
static double first_time_in(const char *text) {
  csv_table *table = csv_read(scratch_file("times.csv", text), "t,u");
  double value = NAN;
  csv_real(table, 0, csv_column(table, "t"), &value);
  csv_free(table);
  return value;
}

static void the_file_settles_a_decimal_mark_or_it_is_refused(void **state) {
  (void)state;
  assert_true(first_time_in("t,u\n1.125,1\n") == 1.125);
  assert_true(first_time_in("t;u\n1,125;1\n22,5;1.5\n") == 1.125);
  assert_true(first_time_in("t;u\n1.125;0.5\n") == 1.125);
  const char *const doubtful[] = {"t;u\n1,125;1\n", "t;u\n1.125;1\n22,5;1\n", "t,u\n\"1,125\",0.5\n"};
  for (size_t i = 0; i < sizeof doubtful / sizeof *doubtful; i++) {
    assert_true(isnan(first_time_in(doubtful[i])));
    assert_non_null(strstr(last_complaint(), "times.csv:2: t is '1"));
    assert_non_null(strstr(last_complaint(), "two ways"));
  }
}

static void a_file_past_the_limit_is_refused_unread(void **state) {
  (void)state;
  assert_int_equal(truncate(scratch_file("huge.csv", "a\n"), (off_t)1 << 36), 0);
  assert_null(csv_read(scratch_path("huge.csv"), "a"));
  assert_non_null(strstr(last_complaint(), "256 MiB"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(older_results_stay_until_the_new_are_whole),
      cmocka_unit_test(a_full_disk_keeps_whole_rows_and_older_results),
      cmocka_unit_test(bad_paths_are_named),
      cmocka_unit_test(a_link_is_written_through),
      cmocka_unit_test(two_runs_cannot_write_one_file),
      cmocka_unit_test(text_stays_text),
      cmocka_unit_test(any_text_is_read_back_as_written),
      cmocka_unit_test(numbers_are_read_in_every_country),
      cmocka_unit_test(the_file_settles_a_decimal_mark_or_it_is_refused),
      cmocka_unit_test(a_file_past_the_limit_is_refused_unread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
