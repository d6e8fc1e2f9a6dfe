#include "harness/workload/decoder.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct pass {
  tally *tally;
  const decoder *model;
  int64_t tokens;
  bool training;
} pass;

/* Its weights are stored output by input. */
typedef struct linear {
  const char *name;
  int64_t inputs, outputs, count;
  bool is_routed; /* each expert has weights of its own */
} linear;

static void add(const pass *pass, const linear *layer, const char *role, shape shape) {
  char name[128];
  snprintf(name, sizeof name, "%s%s %" PRId64 " token%s", layer->name, role, pass->tokens,
           pass->tokens == 1 ? "" : "s");
  shape.name = name;
  shape.calls = layer->count;
  shape.names_transposes = true;
  tally_add(pass->tally, shape, (operand_types){pass->model->type, "", ""});
}

static void add_linear(const pass *pass, linear layer) {
  if (layer.count == 0 || layer.inputs == 0 || layer.outputs == 0)
    return;
  const int64_t rows = pass->tokens * (layer.is_routed ? pass->model->experts_per_token : 1);
  const features grouped = {.groups = layer.is_routed ? pass->model->experts : 0};
  add(pass, &layer, pass->training ? " forward" : "",
      (shape){.m = rows, .n = layer.outputs, .k = layer.inputs, .trans_b = true, .features = grouped});
  if (!pass->training)
    return;
  add(pass, &layer, " input gradient",
      (shape){.m = rows, .n = layer.inputs, .k = layer.outputs, .features = grouped});
  /* Here the experts share out K, which groups cannot do. A batch stands for an even share. */
  const int64_t busy = !layer.is_routed ? 1 : rows < grouped.groups ? rows : grouped.groups;
  add(pass, &layer, " weight gradient",
      (shape){.m = layer.outputs,
              .n = layer.inputs,
              .k = (rows + busy - 1) / busy,
              .trans_a = true,
              .features.batch = busy});
}

static void add_attention(const pass *pass) {
  const decoder *model = pass->model;
  const int64_t qkv = (model->heads + 2 * model->key_value_heads) * model->head_width;
  add_linear(pass, (linear){"qkv", model->width, qkv, model->layers, false});
  add_linear(pass,
             (linear){"attention out", model->heads * model->head_width, model->width, model->layers, false});
}

static void add_latent_attention(const pass *pass) {
  const decoder *model = pass->model;
  const int64_t queries = model->heads * (model->head_width + model->rotary_width);
  const linear layers[] = {
      {"q", model->width, model->query_rank ? 0 : queries, model->layers, false},
      {"q down", model->width, model->query_rank, model->layers, false},
      {"q up", model->query_rank, queries, model->layers, false},
      {"kv down", model->width, model->key_value_rank + model->rotary_width, model->layers, false},
      {"kv up", model->key_value_rank, model->heads * (model->head_width + model->value_width), model->layers,
       false},
      {"attention out", model->heads * model->value_width, model->width, model->layers, false}};
  for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
    add_linear(pass, layers[i]);
}

static void add_mlp(const pass *pass, const char *owner, int64_t width, int64_t count, bool is_routed) {
  const decoder *model = pass->model;
  char up[48], down[48];
  snprintf(up, sizeof up, "%s %s", owner, model->is_gated ? "gate and up" : "up");
  snprintf(down, sizeof down, "%s down", owner);
  add_linear(pass, (linear){up, model->width, model->is_gated ? 2 * width : width, count, is_routed});
  add_linear(pass, (linear){down, width, model->width, count, is_routed});
}

void add_decoder_products(tally *tally, const decoder *model, int64_t tokens, bool training) {
  const pass pass = {tally, model, tokens, training};
  (model->key_value_rank ? add_latent_attention : add_attention)(&pass);
  add_mlp(&pass, "mlp", model->mlp_width, model->layers - model->expert_layers, false);
  add_linear(&pass, (linear){"router", model->width, model->experts, model->expert_layers, false});
  add_mlp(&pass, "experts", model->expert_width, model->expert_layers, true);
  add_mlp(&pass, "shared expert", model->shared_expert_width, model->expert_layers, false);
  add_linear(&pass, (linear){"logits", model->width, model->vocabulary, 1, false});
}
