#include "bench/mlp/weight_file.h"

#include "harness/base/complain.h"
#include "harness/base/output_file.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A file may have this much text, and then this much for each weight and bias that it declares. */
enum { FREE_BYTES = 1 << 20, BYTES_PER_PARAMETER = 64 };
enum { WORD_BYTES = 160 };

static void print_row(const float *values, int count, FILE *stream) {
  for (int i = 0; i < count; i++)
    fprintf(stream, "%.*g%c", FLT_DECIMAL_DIG, values[i], i + 1 < count ? ' ' : '\n');
}

void weights_print(const network *net, FILE *stream) {
  const network_shape *shape = &net->shape;
  fprintf(stream, "gemmlab-weights %d\nlayers %s\nactivation %s\nloss %s\n", WEIGHT_FILE_VERSION,
          shape_as_text(shape).text, activation_names[shape->activation - GEMMLAB_RELU],
          loss_names[shape->loss]);
  for (int l = 0; l < shape->layers; l++) {
    const float *layer = net->parameters + layer_offset(shape, l);
    const size_t inputs = (size_t)shape->width[l];
    const int outputs = shape->width[l + 1];
    fprintf(stream, "\nbiases %d\n", l + 1);
    print_row(layer + inputs * outputs, outputs, stream);
    fprintf(stream, "weights %d  # a row for each input, a column for each unit\n", l + 1);
    for (size_t input = 0; input < inputs; input++)
      print_row(layer + input * outputs, outputs, stream);
  }
  fputs("\nend\n", stream);
}

bool weights_save(const network *net, const char *path) {
  output_file file;
  if (!output_open(&file, path))
    return false;
  weights_print(net, file.stream);
  return output_commit(&file);
}

typedef struct scanner {
  const char *path;
  FILE *stream;
  size_t bytes_read, most_bytes, line, word_line;
  char word[WORD_BYTES]; /* empty at the end of the file */
} scanner;

/* Every line ending comes out as '\n'. Past the size limit the file seems to end. */
static int next_byte(scanner *in) {
  if (++in->bytes_read > in->most_bytes)
    return EOF;
  int byte = getc_unlocked(in->stream);
  if (byte == '\r') {
    const int after = getc_unlocked(in->stream);
    if (after != '\n')
      ungetc(after, in->stream);
    byte = '\n';
  }
  in->line += byte == '\n';
  return byte;
}

/* Words end at white space, ';', '"' or a comment. Bytes that are not printable ASCII become '?'. */
static void next_word(scanner *in) {
  size_t length = 0;
  for (int byte; (byte = next_byte(in)) != EOF;) {
    if (byte == '#')
      while (byte != '\n' && byte != EOF)
        byte = next_byte(in);
    if (byte == EOF || isspace(byte) || byte == ';' || byte == '"') {
      if (length > 0)
        break;
      continue;
    }
    in->word_line = in->line;
    if (length + 1 < sizeof in->word)
      in->word[length++] = isprint(byte) ? (char)byte : '?';
    else
      in->word[length - 1] = '?'; /* too long to be anything that is expected */
  }
  in->word[length] = '\0';
}

static bool reject(const scanner *in, const char *expected) {
  if (ferror(in->stream))
    return complain("%s: %s", in->path, strerror(errno));
  if (in->bytes_read > in->most_bytes)
    return complain("%s: expected %s within the limit of %zu bytes", in->path, expected, in->most_bytes);
  if (!in->word[0])
    return complain("%s: expected %s, and found the end of the file", in->path, expected);
  return complain("%s:%zu: expected %s, and found '%.40s'%s", in->path, in->word_line, expected, in->word,
                  strchr(in->word, '?') ? " ('?' stands for a byte that is not printable ASCII)" : "");
}

static bool expect(scanner *in, const char *keyword) {
  next_word(in);
  char quoted[WORD_BYTES];
  snprintf(quoted, sizeof quoted, "'%s'", keyword);
  return strcasecmp(in->word, keyword) == 0 || reject(in, quoted);
}

/* `keyword`, then one of two `names`. */
static bool read_choice(scanner *in, const char *keyword, const char *const names[2], int *choice) {
  if (!expect(in, keyword))
    return false;
  next_word(in);
  for (*choice = 0; *choice < 2; ++*choice)
    if (strcasecmp(in->word, names[*choice]) == 0)
      return true;
  char both[WORD_BYTES];
  snprintf(both, sizeof both, "%s or %s", names[0], names[1]);
  return reject(in, both);
}

/* Passes over a title, and a byte order mark. */
static bool read_version(scanner *in) {
  do
    next_word(in);
  while (in->word[0] && strcasecmp(in->word + strspn(in->word, "?"), "gemmlab-weights") != 0);
  if (!in->word[0])
    return reject(in, "a line 'gemmlab-weights 1', in UTF-8");
  next_word(in);
  char *end;
  return (strtol(in->word, &end, 10) == WEIGHT_FILE_VERSION && !*end) ||
         reject(in, "version 1, the only one that this gemmlab reads");
}

static bool read_shape(scanner *in, network_shape *shape) {
  if (!expect(in, "layers"))
    return false;
  next_word(in);
  char *where = formatted("%s:%zu: layers", in->path, in->word_line);
  const bool parsed = parse_layers(where, in->word, shape);
  free(where);
  int activation, loss;
  if (!parsed || !read_choice(in, "activation", activation_names, &activation) ||
      !read_choice(in, "loss", loss_names, &loss))
    return false;
  shape->activation = GEMMLAB_RELU + activation;
  shape->loss = loss;
  return true;
}

static bool read_block(scanner *in, const char *keyword, int layer, float *values, size_t count) {
  char text[WORD_BYTES];
  snprintf(text, sizeof text, "%d", layer + 1);
  if (!expect(in, keyword) || !expect(in, text))
    return false;
  for (size_t i = 0; i < count; i++) {
    next_word(in);
    char *end;
    values[i] = strtof(in->word, &end);
    /* A comma after a number is a separator, but one inside it could be a decimal comma. */
    if (end != in->word && (!*end || strcmp(end, ",") == 0) && isfinite(values[i]))
      continue;
    snprintf(text, sizeof text, "number %zu of the %zu %s of layer %d (%s)", i + 1, count, keyword, layer + 1,
             strchr(in->word, ',') ? "write a decimal point, and spaces between numbers" : "a finite f32");
    return reject(in, text);
  }
  return true;
}

static bool read_network(scanner *in, network *net) {
  network_shape shape = {0};
  if (!read_version(in) || !read_shape(in, &shape))
    return false;
  *net = network_create(&shape);
  in->most_bytes += BYTES_PER_PARAMETER * parameter_count(&shape);
  for (int l = 0; l < shape.layers; l++) {
    float *layer = net->parameters + layer_offset(&shape, l);
    const size_t outputs = (size_t)shape.width[l + 1], weights = shape.width[l] * outputs;
    if (!read_block(in, "biases", l, layer + weights, outputs) ||
        !read_block(in, "weights", l, layer, weights))
      return false;
  }
  return expect(in, "end");
}

bool weights_load(network *net, const char *path) {
  *net = (network){0};
  scanner in = {.path = path, .stream = fopen(path, "rb"), .most_bytes = FREE_BYTES, .line = 1};
  if (!in.stream)
    return complain("%s: %s", path, strerror(errno));
  const bool read = read_network(&in, net);
  fclose(in.stream);
  if (!read)
    network_free(net);
  return read;
}
