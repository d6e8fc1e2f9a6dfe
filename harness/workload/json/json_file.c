/* A trace is too large to hold as one tree. So its outermost object and its list of events are walked here,
 * and Jansson parses each value in them. */
#include "harness/workload/json_file.h"

#include "harness/base/complain.h"
#include "harness/workload/json/model_config.h"
#include "harness/workload/json/torch_trace.h"

#include <string.h>

enum { MOST_BYTES = 1 << 30, MOST_VALUE_BYTES = 4 << 20, MOST_FIELDS_BYTES = 2 * MOST_VALUE_BYTES };

typedef struct document {
  input_file *input;
  size_t line;
  json_t *fields; /* of the outermost object, but for the events */
  size_t fields_bytes;
  torch_trace trace;
  bool is_trace;
} document;

static void skip(document *document, size_t count) {
  for (size_t i = 0; i < count; i++)
    document->line += document->input->text[i] == '\n';
  input_skip(document->input, count);
}

/* The next character that is no blank; NUL at the end. Enough for a value lies behind it. */
static char peek(document *document) {
  input_file *input = document->input;
  for (size_t blanks = 1; blanks > 0 && input->position <= MOST_BYTES; skip(document, blanks)) {
    input_fill(input, MOST_VALUE_BYTES);
    blanks = strspn(input->text, " \t\r\n");
  }
  return *input->text;
}

static bool take(document *document, char wanted) {
  const bool is_there = peek(document) == wanted;
  skip(document, is_there);
  return is_there;
}

static bool reject(const document *document, size_t line, const char *why) {
  const input_file *input = document->input;
  if (input->has_failed || !input_is_within(input, MOST_BYTES))
    return false;
  return complain("%s:%zu: not valid JSON: %s", input->path, line, input->length > 0 ? why : "it is cut off");
}

static bool expect(document *document, char wanted, const char *why) {
  return take(document, wanted) || reject(document, document->line, why);
}

static json_t *take_value(document *document) {
  input_file *input = document->input;
  peek(document);
  if (!input_is_within(input, MOST_BYTES))
    return NULL;
  const size_t length = input->length < MOST_VALUE_BYTES ? input->length : MOST_VALUE_BYTES;
  /* Traces hold ids that are past 64 bits with a sign. */
  const size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
  json_error_t error;
  json_t *value = json_loadb(input->text, length, flags, &error);
  const size_t line = document->line + (size_t)(error.line > 0 ? error.line - 1 : 0);
  if (value)
    skip(document, (size_t)error.position);
  else if (error.position >= MOST_VALUE_BYTES)
    complain("%s:%zu: a value is larger than the limit of %d MiB", input->path, document->line,
             MOST_VALUE_BYTES >> 20);
  else if (json_error_code(&error) == json_error_stack_overflow)
    complain("%s:%zu: nested deeper than the limit of %d levels", input->path, line, JSON_PARSER_MAX_DEPTH);
  else
    reject(document, line, (size_t)error.position >= length ? "it is cut off" : error.text);
  return value;
}

static bool take_events(document *document) {
  document->is_trace = true;
  if (!expect(document, '[', "expected a list of events"))
    return false;
  do {
    if (take(document, ']'))
      return true;
    json_t *event = take_value(document);
    if (!event)
      return false;
    trace_add_event(&document->trace, event);
    json_decref(event);
  } while (take(document, ','));
  return expect(document, ']', "expected ',' or ']'");
}

static bool take_field_value(document *document, const char *name) {
  if (strcmp(name, "traceEvents") == 0)
    return take_events(document);
  const size_t start = document->input->position;
  json_t *value = take_value(document);
  if (!value)
    return false;
  json_object_set_new(document->fields, name, value);
  document->fields_bytes += strlen(name) + document->input->position - start;
  return document->fields_bytes <= MOST_FIELDS_BYTES ||
         complain("%s has more than the limit of %d MiB outside a trace's events", document->input->path,
                  MOST_FIELDS_BYTES >> 20);
}

static bool take_fields(document *document) {
  do {
    if (take(document, '}'))
      return true;
    json_t *name = peek(document) == '"' ? take_value(document) : NULL;
    if (!name)
      return peek(document) != '"' && reject(document, document->line, "expected a name in double quotes");
    const bool is_taken =
        expect(document, ':', "expected ':'") && take_field_value(document, json_string_value(name));
    json_decref(name);
    if (!is_taken)
      return false;
  } while (take(document, ','));
  return expect(document, '}', "expected ',' or '}'");
}

static bool take_document(document *document) {
  skip(document, strncmp(document->input->text, "\ufeff", 3) == 0 ? 3 : 0);
  /* The oldest traces are a bare list. */
  if (!(take(document, '{') ? take_fields(document) : take_events(document)))
    return false;
  peek(document);
  return document->input->length == 0 || reject(document, document->line, "more text follows its end");
}

static bool read_document(document *document, tally *tally, reading_options *options) {
  if (document->is_trace)
    return trace_count_products(&document->trace, tally);
  if (!is_model_config(document->fields))
    return complain(
        "%s is JSON, but neither a PyTorch profiler's trace nor a model's config.json; 'gemmlab record' lists a program's products",
        tally->source);
  options->has_met_model = true;
  return read_model_config(tally, document->fields, options);
}

bool read_json_file(tally *tally, input_file *input, reading_options *options) {
  document document = {.input = input, .line = 1, .fields = must_have(json_object())};
  const bool is_read = take_document(&document) && read_document(&document, tally, options);
  json_decref(document.fields);
  trace_free(&document.trace);
  return is_read;
}
