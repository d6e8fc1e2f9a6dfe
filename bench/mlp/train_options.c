#include "bench/mlp/train_options.h"

#include "bench/cli/named_files.h"
#include "bench/mlp/weight_file.h"
#include "harness/base/complain.h"
#include "harness/base/numbers.h"
#include "harness/base/output_file.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EPOCHS = 1000000 };

/* One purpose, so that a run may save over the weights that it loaded. */
#define WEIGHT_OPTIONS "--load or --save"

static const char usage[] =
    "usage: gemmlab train --data DIR [options]\n"
    "       gemmlab train --textbook [--cpu]\n"
    "Trains a network by SGD, in the order of the file, and prints each epoch's loss, accuracy and time.\n"
    "  --data DIR         a folder of MNIST-format IDX files, plain or gzipped; see `make mnist`\n"
    "  --layers LIST      the widths from input to output (default 784,100,10)\n"
    "  --activation NAME  relu (default) or sigmoid\n"
    "  --loss NAME        cross-entropy (default) or squared-error\n"
    "  --init NAME        classic, N(0, 0.01^2) (default), or he, N(0, 2 / inputs)\n"
    "  --batch N          samples in a step (default 1)\n"
    "  --rate R           times the batch's mean gradient (default 0.001)\n"
    "  --until A          stop once train accuracy passes A (default 0.95; 1 never stops)\n"
    "  --epochs N         stop after N epochs at the latest (default 20; 0 only evaluates)\n"
    "  --load FILE        start from these weights\n"
    "  --save FILE        write the weights at the end\n"
    "  --cpu              train on the CPU even if there is a GPU\n"
    "  --textbook         show one step of the textbook's 3-2-1 network\n";

static const struct option own[] = {
    {"data", required_argument, NULL, 'd'},       {"layers", required_argument, NULL, 'l'},
    {"activation", required_argument, NULL, 'a'}, {"loss", required_argument, NULL, 'o'},
    {"init", required_argument, NULL, 'i'},       {"batch", required_argument, NULL, 'b'},
    {"rate", required_argument, NULL, 'r'},       {"until", required_argument, NULL, 'u'},
    {"epochs", required_argument, NULL, 'e'},     {"load", required_argument, NULL, 'L'},
    {"save", required_argument, NULL, 'S'},       {"cpu", no_argument, NULL, 'c'},
    {"textbook", no_argument, NULL, 't'},         {0}};

static int whole_number(const char *what, int64_t least, int64_t most) {
  int64_t value;
  require(parse_integer(what, optarg, least, most, &value));
  return (int)value;
}

static void take_option(train_options *asked, int code) {
  static const char *const initialisations[] = {[INIT_CLASSIC] = "classic", [INIT_HE] = "he"};
  switch (code) {
  case 'd':
    asked->data = optarg;
    break;
  case 'l':
    require(parse_layers("--layers", optarg, &asked->shape));
    asked->layers_given = true;
    break;
  case 'a':
    asked->shape.activation =
        GEMMLAB_RELU + choose_word("--activation", optarg, activation_names, ACTIVATION_CHOICES);
    asked->activation_given = true;
    break;
  case 'o':
    asked->shape.loss = choose_word("--loss", optarg, loss_names, LOSS_CHOICES);
    asked->loss_given = true;
    break;
  case 'i':
    asked->initialisation = choose_word("--init", optarg, initialisations, 2);
    break;
  case 'b':
    asked->setup.batch = whole_number("--batch", 1, STEP_MAX_BATCH);
    break;
  case 'r':
    require(parse_real("--rate", optarg, 1e-30, 1e30, &asked->setup.rate));
    break;
  case 'u':
    require(parse_real("--until", optarg, 0, 1, &asked->until));
    break;
  case 'e':
    asked->epochs = whole_number("--epochs", 0, MOST_EPOCHS);
    break;
  case 'L':
    name_input_file(WEIGHT_OPTIONS, optarg);
    asked->load = optarg;
    break;
  case 'S':
    name_output_file(WEIGHT_OPTIONS, optarg);
    asked->save = optarg;
    break;
  case 'c':
    asked->setup.way = TRAIN_ON_CPU;
    break;
  default:
    asked->textbook = true;
  }
}

/* FILE.csv gets FILE.svg and FILE.png beside it. */
static void name_learning_curves(const char *csv_path) {
  const char *name = basename(csv_path), *dot = strrchr(name, '.');
  const size_t stem =
      dot && dot != name && strcasecmp(dot, ".csv") == 0 ? (size_t)(dot - csv_path) : strlen(csv_path);
  static const char *const forms[] = {"svg", "png"};
  for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
    char *path = formatted("%.*s.%s", (int)stem, csv_path, forms[i]);
    name_output_file("the learning curve beside --out", path);
    free(path);
  }
}

train_options read_train_options(int argc, char **argv) {
  train_options asked = {.shared = default_options(),
                         .shape = {.layers = 2, .width = {784, 100, 10}, .activation = GEMMLAB_RELU},
                         .setup = {.way = TRAIN_RESIDENT, .batch = 1, .rate = 0.001},
                         .epochs = 20,
                         .until = 0.95};
  const command_syntax syntax = {.usage = usage, .own = own, .groups = WITH_OUT | WITH_SEED | WITH_DEVICE};
  bool customised = false;
  for (int code; (code = next_option(argc, argv, &syntax, &asked.shared)) != -1;) {
    take_option(&asked, code);
    customised |= code != 'c' && code != 't';
  }
  if (asked.textbook && (customised || asked.shared.out))
    usage_error("--textbook is a fixed example: it takes only --cpu or --device");
  if (!asked.textbook && !asked.data)
    usage_error("train needs --data DIR, a folder of IDX files; `make mnist` downloads MNIST");
  if (asked.setup.way == TRAIN_ON_CPU && asked.shared.needs_gpu)
    usage_error("--cpu and --device contradict each other");
  if (is_standard_stream(asked.save) && is_standard_stream(asked.shared.out))
    usage_error("only one of --save and --out can be '-'");
  if (asked.shared.out && !is_standard_stream(asked.shared.out))
    name_learning_curves(asked.shared.out);
  return asked;
}

static bool agrees(const train_options *asked, const network_shape *found) {
  const layers_text wanted_layers = shape_as_text(&asked->shape), found_layers = shape_as_text(found);
  if (asked->layers_given && strcmp(wanted_layers.text, found_layers.text) != 0)
    return complain("%s: expected the layers %s of --layers, and found %s", asked->load, wanted_layers.text,
                    found_layers.text);
  if (asked->activation_given && asked->shape.activation != found->activation)
    return complain("%s: its activation is %s, which --activation contradicts", asked->load,
                    activation_names[found->activation - GEMMLAB_RELU]);
  return true;
}

bool starting_network(const train_options *asked, network *net) {
  if (!asked->load) {
    random_stream random = random_stream_from(asked->shared.seed);
    *net = network_create(&asked->shape);
    network_randomise(net, asked->initialisation, &random);
  } else if (!weights_load(net, asked->load) || !agrees(asked, &net->shape)) {
    return false;
  }
  if (asked->loss_given)
    net->shape.loss = asked->shape.loss;
  return shape_classes(&net->shape) > 1 || net->shape.loss != GEMMLAB_CROSS_ENTROPY ||
         complain("a softmax needs at least 2 outputs; with one, use --loss squared-error");
}
