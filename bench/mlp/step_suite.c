#include "bench/mlp/step_suite.h"

#include "bench/mlp/sgd_step.h"
#include "harness/base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 4096, MOST_EPOCHS = 1000 };

static const char usage[] =
    "usage: gemmlab step [--layers 784,100,10] [--batch 1,64] [--kernels best,cublas] [options]\n"
    "Checks and times one SGD step of a ReLU network: forward, softmax cross-entropy, backward and update.\n"
    "  --layers LIST   the widths from input to output; may be repeated (default 784,100,10)\n"
    "  --batch LIST    samples in a step (default 1,64,256,1024)\n"
    "  --data DIR      real samples, from MNIST-format files, and weights trained on them (default: random)\n"
    "  --epochs LIST   with --data: how long to train first, such as 0,1,30 (default 5)\n"
    "  --gradients     with --data: time each layer's weight gradient alone, as a matrix product\n"
    "With neither --layers nor --batch, 784,2000,2000,10 at batch 2000 is timed too. The default kernels are\n"
    "best,cublas,cpu_blas, and with --gradients best,cublas,cublaslt.\n";

static const struct option own[] = {
    {"layers", required_argument, NULL, 'l'}, {"batch", required_argument, NULL, 'b'},
    {"data", required_argument, NULL, 'd'},   {"epochs", required_argument, NULL, 'e'},
    {"gradients", no_argument, NULL, 'g'},    {0}};

typedef struct request {
  word_list layers;
  integer_list batches, epochs;
  const char *data;
} request;

static bool take_epochs(char *item, void *epochs) {
  integer_list *list = epochs;
  list->items = with_room(list->items, list->count, sizeof *list->items);
  return parse_integer("--epochs", item, 0, MOST_EPOCHS, &list->items[list->count++]);
}

static void add_case(step_suite *suite, const step_case *added) {
  for (size_t i = 0; i < suite->count; i++)
    if (memcmp(&suite->cases[i], added, sizeof *added) == 0)
      return;
  suite->cases = with_room(suite->cases, suite->count, sizeof *added);
  suite->cases[suite->count++] = *added;
}

/* Cases that share their training follow each other. */
static void add_network(step_suite *suite, const request *asked, const char *layers,
                        const integer_list *batches) {
  step_case added = {.shape.activation = GEMMLAB_RELU};
  require(parse_layers("--layers", layers, &added.shape));
  if (shape_classes(&added.shape) < 2)
    usage_error("--layers %s: a softmax needs at least 2 outputs", layers);
  if (suite->count + batches->count * asked->epochs.count > MOST_CASES)
    usage_error("--layers, --batch and --epochs make more than %d cases", MOST_CASES);
  if (asked->data) /* read for its first network, and only held against the others */
    require(suite->count == 0 ? dataset_read(&suite->data, asked->data, &added.shape)
                              : dataset_suits(&suite->data, asked->data, &added.shape));
  for (size_t e = 0; e < asked->epochs.count; e++)
    for (size_t b = 0; b < batches->count; b++) {
      added.epochs = (int)asked->epochs.items[e];
      added.batch = (int)batches->items[b];
      add_case(suite, &added);
    }
}

static request read_request(int argc, char **argv, step_suite *suite) {
  const command_syntax syntax = {.usage = usage, .own = own, .groups = WITH_MEASURING | WITH_KERNEL_FILES};
  request asked = {0};
  for (int code; (code = next_option(argc, argv, &syntax, &suite->options)) != -1;) {
    if (code == 'l')
      add_word(&asked.layers, optarg);
    else if (code == 'b')
      require(parse_integers("--batch", optarg, STEP_MAX_BATCH, &asked.batches));
    else if (code == 'e')
      require(parse_items("--epochs", optarg, take_epochs, &asked.epochs));
    else if (code == 'd')
      asked.data = optarg;
    else
      suite->gradients = true;
  }
  if (!asked.data && (asked.epochs.count > 0 || suite->gradients))
    usage_error("--epochs and --gradients need --data DIR; `make mnist` downloads MNIST");
  return asked;
}

static char *last_part_of(const char *folder) {
  char *path = realpath(folder, NULL), *name = formatted("%s", basename(path ? path : folder));
  free(path);
  return name;
}

step_suite step_suite_read(int argc, char **argv) {
  step_suite suite = {.options = default_options()};
  request asked = read_request(argc, argv, &suite);
  const bool is_default = asked.layers.count + asked.batches.count == 0;
  if (asked.layers.count == 0)
    add_word(&asked.layers, "784,100,10");
  if (asked.batches.count == 0)
    require(parse_integers("--batch", "1,64,256,1024", STEP_MAX_BATCH, &asked.batches));
  if (asked.epochs.count == 0)
    require(parse_items("--epochs", "5", take_epochs, &asked.epochs));
  if (suite.gradients && asked.layers.count > 1)
    usage_error("--gradients takes one network, since its rows name only the layer");
  for (size_t l = 0; l < asked.layers.count; l++) {
    add_network(&suite, &asked, asked.layers.items[l], &asked.batches);
    free(asked.layers.items[l]);
  }
  if (is_default && !suite.gradients)
    add_network(&suite, &asked, "784,2000,2000,10", &(integer_list){&(int64_t){2000}, 1});
  suite.data_name = asked.data ? last_part_of(asked.data) : NULL;
  free(asked.layers.items);
  free(asked.batches.items);
  free(asked.epochs.items);
  return suite;
}

void step_suite_free(step_suite *suite) {
  free(suite->cases);
  free(suite->data_name);
  dataset_free(&suite->data);
}

inputs_text step_case_inputs(const step_suite *suite, const step_case *which) {
  inputs_text inputs = {"uniform"};
  if (suite->data_name)
    snprintf(inputs.text, sizeof inputs.text, "%.40s:%d", suite->data_name, which->epochs);
  return inputs;
}
