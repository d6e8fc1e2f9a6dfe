/* gemmlab train: trains a network on MNIST-format data, and reports each epoch. */
#include "bench/cli/commands.h"
#include "bench/cli/tuning_note.h"
#include "bench/mlp/textbook.h"
#include "bench/mlp/train_options.h"
#include "bench/mlp/weight_file.h"
#include "bench/report/plot.h"
#include "harness/base/clock.h"
#include "harness/base/complain.h"
#include "harness/base/output_file.h"
#include "harness/measure/provenance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A loss can diverge and stay finite. It is set against the larger of its starting value and that of
 * guessing: far above that once, or a little above it epoch after epoch, as when too high a rate has killed
 * every unit. */
#define FAR_ABOVE 10
#define A_LITTLE_ABOVE 1.02
enum { MOST_EPOCHS_ABOVE = 2 };

static const struct {
  const char *cell, *phrase;
} ways[] = {[TRAIN_ON_CPU] = {"cpu", "on the CPU"},
            [TRAIN_BY_STEPS] = {"steps", "on the GPU, step by step"},
            [TRAIN_RESIDENT] = {"resident", "on the GPU, in one resident kernel"}};

typedef struct training_run {
  train_options asked;
  machine machine;
  network net;
  trainer trainer;
  FILE *table;
  csv_writer *csv; /* NULL for none */
  int epochs_above;
} training_run;

typedef struct epoch_report {
  int epoch;
  double loss, train_s, eval_s;
  evaluation after;
} epoch_report;

static exit_status failed_in_library(void) {
  complain("%s", gemmlab_last_error());
  return EXIT_ENVIRONMENT;
}

static bool choose_way(training_run *run) {
  const options *shared = &run->asked.shared;
  machine_open(&run->machine, shared->device);
  if (run->asked.setup.way == TRAIN_ON_CPU) {
    snprintf(run->machine.device, sizeof run->machine.device, "%s", run->machine.cpu);
    return true;
  }
  if (run->machine.has_gpu) {
    note_tuning(&run->machine.card);
    return true;
  }
  if (shared->needs_gpu)
    return complain("no GPU: %s", run->machine.why_no_gpu);
  fprintf(stderr, "No GPU (%s): training on the CPU.\n", run->machine.why_no_gpu);
  run->asked.setup.way = TRAIN_ON_CPU;
  return true;
}

static bool flushed(FILE *table) {
  return (fflush(table) == 0 && !ferror(table)) || complain("cannot write the table");
}

static exit_status show_textbook(training_run *run) {
  run->net = textbook_network();
  double output;
  if (textbook_step(&run->net, run->asked.setup.way, &output) != GEMMLAB_OK)
    return failed_in_library();
  printf("# A 3-2-1 sigmoid network, squared error, rate %g, input (1, 0, 1), target 1, on %s.\n"
         "# The output is %.6f. After one step:\n",
         TEXTBOOK_RATE, run->machine.device, output);
  weights_print(&run->net, stdout);
  return flushed(stdout) ? EXIT_FINE : EXIT_ENVIRONMENT;
}

static void print_heading(const training_run *run) {
  const network_shape *shape = &run->net.shape;
  const trainer *trainer = &run->trainer;
  fprintf(run->table, "%s, %s, %s, batch %d, rate %g; %d training and %d test samples\n%s: %s\n\n",
          shape_as_text(shape).text, activation_names[shape->activation - GEMMLAB_RELU],
          loss_names[shape->loss], trainer->setup.batch, trainer->setup.rate, trainer->train.count,
          trainer->test.count, ways[trainer->setup.way].phrase, run->machine.device);
  fputs("epoch       loss    train     test    train s     eval s\n", run->table);
}

static bool report(const training_run *run, const epoch_report *row) {
  fprintf(run->table, "%5d %10.6f %7.2f%% %7.2f%% %10.4f %10.4f\n", row->epoch, row->loss,
          100 * row->after.train_accuracy, 100 * row->after.test_accuracy, row->train_s, row->eval_s);
  csv_writer *csv = run->csv;
  if (csv) {
    csv_put_integer(csv, "epoch", row->epoch);
    csv_put_real(csv, "loss", row->loss);
    csv_put_real(csv, "train_accuracy", row->after.train_accuracy);
    csv_put_real(csv, "test_accuracy", row->after.test_accuracy);
    csv_put_real(csv, "train_s", row->train_s);
    csv_put_real(csv, "eval_s", row->eval_s);
    csv_put_text(csv, "layers", shape_as_text(&run->net.shape).text);
    csv_put_integer(csv, "batch", run->trainer.setup.batch);
    csv_put_real(csv, "rate", run->trainer.setup.rate);
    csv_put_text(csv, "way", ways[run->trainer.setup.way].cell);
    put_provenance(csv, &run->machine, run->asked.shared.seed, NULL);
  }
  return (!csv || csv_end_row(csv)) && flushed(run->table);
}

/* Epoch 0 trains nothing, and has the loss of the weights as they are. */
static gemmlab_status take_epoch(training_run *run, int epoch, epoch_report *row) {
  *row = (epoch_report){.epoch = epoch};
  const double start = monotonic_s();
  if (epoch > 0)
    GEMMLAB_TRY(trainer_run_epoch(&run->trainer, &row->loss));
  const double trained = monotonic_s();
  GEMMLAB_TRY(trainer_evaluate(&run->trainer, &run->net, &row->after));
  row->eval_s = monotonic_s() - trained;
  if (epoch > 0)
    row->train_s = trained - start;
  else
    row->loss = row->after.train_loss;
  return GEMMLAB_OK;
}

static bool is_sound(training_run *run, const epoch_report *row, double first_loss) {
  const network_shape *shape = &run->net.shape;
  const double mark =
      fmax(first_loss, shape->loss == GEMMLAB_CROSS_ENTROPY ? log(shape_classes(shape)) : 0.5);
  const double loss = row->after.train_loss <= FAR_ABOVE * mark ? row->loss : row->after.train_loss;
  run->epochs_above = loss > A_LITTLE_ABOVE * mark ? run->epochs_above + 1 : 0;
  if (loss <= FAR_ABOVE * mark && run->epochs_above <= MOST_EPOCHS_ABOVE && network_is_finite(&run->net))
    return true;
  return complain("training diverged in epoch %d: the loss went from %.4g to %.4g; try a --rate below %g",
                  row->epoch, first_loss, fabs(loss), run->trainer.setup.rate);
}

static exit_status run_epochs(training_run *run) {
  epoch_report row;
  print_heading(run);
  if (take_epoch(run, 0, &row) != GEMMLAB_OK)
    return failed_in_library();
  if (run->asked.epochs == 0)
    return report(run, &row) ? EXIT_FINE : EXIT_ENVIRONMENT;
  const double first_loss = row.loss;
  double train_s = 0, eval_s = 0;
  bool passed = false;
  while (row.epoch < run->asked.epochs && !passed) {
    if (take_epoch(run, row.epoch + 1, &row) != GEMMLAB_OK)
      return failed_in_library();
    if (!is_sound(run, &row, first_loss))
      return EXIT_FAULT;
    if (!report(run, &row))
      return EXIT_ENVIRONMENT;
    train_s += row.train_s;
    eval_s += row.eval_s;
    passed = row.after.train_accuracy > run->asked.until;
  }
  fprintf(
      run->table,
      "\nTrain accuracy %s %g%% in %d epoch%s: %.3f s of training (%.3f us a sample), %.3f s of evaluation.\n",
      passed ? "passed" : "did not pass", 100 * run->asked.until, row.epoch, row.epoch == 1 ? "" : "s",
      train_s, 1e6 * train_s / row.epoch / run->trainer.train.count, eval_s);
  return flushed(run->table) ? EXIT_FINE : EXIT_ENVIRONMENT;
}

/* Asked before training, so that a bad path costs no time. */
static bool can_write(const char *path) {
  output_file file;
  if (!output_open(&file, path))
    return false;
  if (file.partial_path)
    remove(file.partial_path);
  output_abandon(&file);
  return true;
}

static bool is_regular_file(const char *path) {
  struct stat file;
  return !is_standard_stream(path) && lstat(path, &file) == 0 && S_ISREG(file.st_mode);
}

static exit_status train(training_run *run, const dataset *data) {
  const char *out = run->asked.shared.out, *save = run->asked.save;
  run->table = is_standard_stream(out) || is_standard_stream(save) ? stderr : stdout;
  if (!choose_way(run) || (save && !can_write(save)))
    return EXIT_ENVIRONMENT;
  if (out &&
      !(run->csv = csv_create(out, "epoch,loss,train_accuracy,test_accuracy,train_s,eval_s,layers,batch,"
                                   "rate,way," PROVENANCE_COLUMNS)))
    return EXIT_ENVIRONMENT;
  const exit_status status = trainer_create(&run->trainer, &run->net, data, run->asked.setup) == GEMMLAB_OK
                                 ? run_epochs(run)
                                 : failed_in_library();
  trainer_destroy(&run->trainer);
  if (status != EXIT_FINE) {
    csv_abandon(run->csv);
    return status;
  }
  const bool saved = !save || weights_save(&run->net, save);
  const bool written = !out || csv_finish(run->csv);
  if (out && written && is_regular_file(out))
    plot_learning_curve(out);
  return saved && written ? EXIT_FINE : EXIT_ENVIRONMENT;
}

int command_train(int argc, char **argv) {
  training_run run = {.asked = read_train_options(argc, argv)};
  dataset data = {0};
  exit_status status = EXIT_USAGE;
  if (run.asked.textbook)
    status = choose_way(&run) ? show_textbook(&run) : EXIT_ENVIRONMENT;
  else if (starting_network(&run.asked, &run.net) && dataset_read(&data, run.asked.data, &run.net.shape))
    status = train(&run, &data);
  dataset_free(&data);
  network_free(&run.net);
  return status;
}
