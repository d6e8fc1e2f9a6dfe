#include "bench/cli/session.h"

#include "bench/cli/progress.h"
#include "bench/cli/rows.h"
#include "bench/cli/table.h"
#include "bench/cli/tuning_note.h"
#include "harness/base/interrupt.h"
#include "harness/base/output_file.h"
#include "harness/measure/provenance.h"
#include "harness/measure/supervisor.h"
#include "harness/plugin/plugin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct session {
  const benchmark *benchmark;
  const options *options;
  observer observer;
  supervisor *supervisor;
  csv_writer *csv; /* NULL without --out */
  screen screen;
  table *table; /* NULL if the observer replaces it */
  size_t faults, probe_faults;
} session;

static bool flush_screen(const session *session) {
  return (fflush(session->screen.stream) == 0 && !ferror(session->screen.stream)) ||
         complain("cannot write the table: %s", strerror(errno));
}

static bool record_case(session *session, const finished_case *done) {
  for (size_t i = 0; i < session->benchmark->kernel_count; i++)
    session->faults += result_is_fault(&done->results[i]);
  if (session->csv && !rows_write(session->csv, done, session->options->caches, session->options->seed))
    return false;
  if (session->table)
    table_add(session->table, done);
  if (session->observer.case_done)
    session->observer.case_done(session->observer.context, done->index, done->results, done->machine);
  return flush_screen(session);
}

static void record_probe(session *session, const finished_case *done) {
  for (size_t i = 0; i < session->benchmark->kernel_count; i++)
    if (result_is_fault(&done->results[i])) {
      complain("%s fails a probe in %s: %s", session->benchmark->kernels[i].name, done->info.group,
               done->results[i].note);
      session->probe_faults++;
    }
}

static bool run_cases(session *session) {
  const benchmark *benchmark = session->benchmark;
  for (size_t index = 0; index < benchmark->case_count; index++) {
    finished_case done = {.benchmark = benchmark,
                          .machine = supervisor_machine(session->supervisor),
                          .index = index,
                          .info = benchmark->describe(benchmark->context, index)};
    progress_show(index, benchmark->case_count, &done.info);
    done.results = supervisor_measure(session->supervisor, index);
    progress_clear();
    if (!done.results)
      return false;
    if (done.info.probe)
      record_probe(session, &done);
    else if (!record_case(session, &done))
      return false;
  }
  return true;
}

static void abandon_rows(session *session) {
  if (!session->csv)
    return;
  csv_abandon(session->csv);
  char *partial = formatted("%s.partial", session->options->out);
  if (access(partial, F_OK) == 0) /* a pipe or a device has none */
    complain("stopped early; the finished rows are in %s", partial);
  free(partial);
}

static exit_status conclude(session *session, bool complete) {
  if (session->table)
    table_finish(session->table);
  if (complete && session->observer.finish)
    session->observer.finish(session->observer.context, session->screen.stream);
  if (!complete || !flush_screen(session)) {
    abandon_rows(session);
    return EXIT_ENVIRONMENT;
  }
  if (session->csv && !csv_finish(session->csv))
    return EXIT_ENVIRONMENT;
  if (session->faults > 0)
    complain("%zu %s wrong, crashed or timed out", session->faults,
             session->faults == 1 ? "result is" : "results are");
  return session->faults + session->probe_faults > 0 ? EXIT_FAULT : EXIT_FINE;
}

static exit_status load_files(const session *session) {
  exit_status status = EXIT_FINE;
  for (size_t i = 0; i < session->benchmark->kernel_count && status == EXIT_FINE; i++)
    if (session->benchmark->kernels[i].plugin)
      status = plugin_load_in(session->benchmark->kernels[i].plugin, supervisor_worker(session->supervisor));
  return status;
}

static exit_status run_supervised(session *session) {
  const options *options = session->options;
  const machine *machine = supervisor_machine(session->supervisor);
  const exit_status loading = load_files(session);
  if (loading != EXIT_FINE)
    return loading;
  if (options->needs_gpu && !machine->has_gpu) {
    complain("this needs a GPU: %s", machine->why_no_gpu);
    return EXIT_ENVIRONMENT;
  }
  if (options->out) {
    session->csv = rows_create(options->out, session->benchmark);
    if (!session->csv)
      return EXIT_ENVIRONMENT;
  }
  session->screen = screen_open(is_standard_stream(options->out) ? stderr : stdout);
  if (!session->observer.replaces_table)
    session->table =
        table_create(&session->screen, session->benchmark, machine, options->caches, options->details);
  fflush(session->screen.stream);
  warn_of_environment();
  if (machine->has_gpu)
    note_tuning(&machine->card);
  const exit_status status = conclude(session, run_cases(session));
  fclose(session->screen.stream);
  return status;
}

exit_status run_session(const benchmark *benchmark, const options *options, const observer *observer) {
  session session = {.benchmark = benchmark, .options = options};
  if (observer)
    session.observer = *observer;
  interrupts_defer();
  session.supervisor = supervisor_create(benchmark, (supervisor_settings){.device = options->device,
                                                                          .caches = options->caches,
                                                                          .sampling = options->sampling,
                                                                          .timeout_s = options->timeout_s});
  const exit_status status = session.supervisor ? run_supervised(&session) : EXIT_ENVIRONMENT;
  if (session.supervisor)
    supervisor_destroy(session.supervisor);
  fflush(NULL);
  interrupts_resume();
  return status;
}
