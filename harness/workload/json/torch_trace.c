/* Operators nest: under autocast, a bmm in f32 holds the bmm in bf16 that does the work. So only the
 * innermost products count, and these are known once the events are sorted. */
#include "harness/workload/json/torch_trace.h"

#include "harness/base/complain.h"
#include "harness/workload/json/torch_operator.h"

#include <stdlib.h>
#include <string.h>

typedef struct span {
  double process, thread, start, duration, id;
  size_t place;   /* in the file */
  bool is_linear; /* aten::linear, which is no product but tells the transposes of the one in it */
  torch_product product;
} span;

static const char *text_of(const json_t *event, const char *key) {
  const char *text = json_string_value(json_object_get(event, key));
  return text ? text : "";
}

/* Some releases write process and thread numbers as strings. */
static double number_of(const json_t *event, const char *key) {
  const json_t *value = json_object_get(event, key);
  return json_is_string(value) ? (double)strtoll(json_string_value(value), NULL, 10)
                               : json_number_value(value);
}

void trace_add_event(torch_trace *trace, const json_t *event) {
  const char *name = text_of(event, "name"), *category = text_of(event, "cat");
  const json_t *arguments = json_object_get(event, "args");
  const double id = number_of(arguments, "External id");
  if (strcasecmp(category, "kernel") == 0 && id != 0 &&
      (strstr(name, "tf32") || strstr(name, "tensorop_s1688gemm"))) {
    trace->tf32_operators = with_room(trace->tf32_operators, trace->tf32_count, sizeof id);
    trace->tf32_operators[trace->tf32_count++] = id;
  }
  span span = {.process = number_of(event, "pid"),
               .thread = number_of(event, "tid"),
               .start = number_of(event, "ts"),
               .duration = number_of(event, "dur"),
               .id = id,
               .place = trace->span_count,
               .is_linear = strcmp(name, "aten::linear") == 0};
  /* An operator's name may also label an arrow, or a stretch of the GPU's time. */
  const bool is_operator = !strpbrk(text_of(event, "ph"), "sfE") && !strstr(category, "annotation");
  if (is_operator && (span.is_linear || read_torch_operator(name, arguments, &span.product))) {
    trace->spans = with_room(trace->spans, trace->span_count, sizeof span);
    trace->spans[trace->span_count++] = span;
  }
}

static int by_value(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* An operator comes just before those that it holds. */
static int by_thread_and_time(const void *left, const void *right) {
  const span *a = left, *b = right;
  const double pairs[][2] = {{a->process, b->process},
                             {a->thread, b->thread},
                             {a->start, b->start},
                             {b->duration, a->duration},
                             {(double)a->place, (double)b->place}};
  int order = 0;
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs && order == 0; i++)
    order = by_value(&pairs[i][0], &pairs[i][1]);
  return order;
}

/* Times are rounded, so the inner one's middle decides. */
static bool holds(const span *outer, const span *inner) {
  return outer->process == inner->process && outer->thread == inner->thread &&
         inner->duration < outer->duration &&
         inner->start + inner->duration / 2 < outer->start + outer->duration;
}

static void count_product(const torch_trace *trace, const span *span, bool is_in_linear, tally *tally) {
  const torch_product *product = &span->product;
  shape shape = product->shape;
  if (product->why_left_out) {
    tally_leave_out(tally, shape.calls ? &shape : NULL, product->why_left_out);
    return;
  }
  if (!product->has_strides && is_in_linear)
    shape.trans_b = true;
  else if (!product->has_strides)
    tally_simplify(tally, &shape, "as NN, since the trace has no strides to tell the transposes");
  const bool is_tf32 =
      strcmp(product->a_type, "float") == 0 && trace->tf32_count > 0 &&
      bsearch(&span->id, trace->tf32_operators, trace->tf32_count, sizeof span->id, by_value);
  tally_add(tally, shape,
            (operand_types){is_tf32 ? "tf32" : product->a_type, is_tf32 ? "tf32" : product->b_type,
                            product->c_type});
}

bool trace_count_products(torch_trace *trace, tally *tally) {
  const span *const end = trace->spans + trace->span_count, *linear = NULL;
  bool has_products = false, has_shapes = false;
  for (const span *span = trace->spans; span < end; span++) {
    has_products |= !span->is_linear;
    has_shapes |= !span->is_linear && span->product.why_left_out != TORCH_NO_SHAPES;
  }
  if (!has_products)
    return complain(
        "%s is a trace with none of PyTorch's matrix products in it, such as aten::mm; profile the CPU's activity too, or use 'gemmlab record'",
        tally->source);
  if (!has_shapes)
    return complain(
        "%s is a PyTorch trace without sizes; profile with record_shapes=True, or use 'gemmlab record'",
        tally->source);
  qsort(trace->spans, trace->span_count, sizeof *trace->spans, by_thread_and_time);
  if (trace->tf32_count > 0)
    qsort(trace->tf32_operators, trace->tf32_count, sizeof *trace->tf32_operators, by_value);
  for (const span *span = trace->spans; span < end; span++)
    if (span->is_linear)
      linear = span;
    else if (span + 1 == end || !holds(span, span + 1))
      count_product(trace, span, linear && holds(linear, span), tally);
  return true;
}

void trace_free(torch_trace *trace) {
  free(trace->spans);
  free(trace->tf32_operators);
}
