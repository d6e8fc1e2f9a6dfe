/* Each family of models names its sizes in its own way, so a field is a list of names: the first that is set
 * counts. */
#include "harness/workload/json/model_config.h"

#include "harness/base/complain.h"
#include "harness/workload/decoder.h"
#include "harness/workload/type_names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define WIDTH_NAMES "hidden_size,n_embd,n_embed,d_model"
#define REQUIRED (-1)

typedef struct config {
  const json_t *fields;
  const char *path;
  bool has_failed;
} config;

/* ---- Fields ---- */

static const json_t *field(const json_t *fields, const char *names) {
  const json_t *const sections[] = {fields, json_object_get(fields, "attn_config"),
                                    json_object_get(fields, "ffn_config")};
  for (size_t length; *names; names += length + (names[length] == ',')) {
    length = strcspn(names, ",");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, names);
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
      const json_t *value = json_object_get(sections[i], name);
      if (value && !json_is_null(value))
        return value;
    }
  }
  return NULL;
}

static const char *text_of(const json_t *fields, const char *names) {
  const char *text = json_string_value(field(fields, names));
  return text ? text : "";
}

/* `usual` stands in for a field that is not set, unless it is REQUIRED. After a failure, every size is 1. */
static int64_t size_of(config *config, const char *names, int64_t usual) {
  const json_t *value = field(config->fields, names);
  const double size = json_number_value(value);
  const int least = usual == 0 ? 0 : 1, shown = (int)strcspn(names, ",");
  if (config->has_failed)
    return 1;
  if (!value && usual != REQUIRED)
    return usual;
  if (json_is_number(value) && size == floor(size) && size >= least && size <= (double)DECODER_MAX_SIZE)
    return (int64_t)size;
  config->has_failed = true;
  if (value)
    complain("%s: %.*s must be one whole number from %d to %" PRId64, config->path, shown, names, least,
             DECODER_MAX_SIZE);
  else
    complain("%s does not give %.*s", config->path, shown, names);
  return 1;
}

static bool is_set(const config *config, const char *name) {
  return json_is_true(field(config->fields, name));
}

static bool is_of_family(const config *config, const char *family) {
  return strstr(text_of(config->fields, "model_type"), family);
}

/* ---- The parts of a model ---- */

static void read_attention(config *config, decoder *model) {
  model->heads = size_of(config, "num_attention_heads,n_head,n_heads,num_heads", REQUIRED);
  model->key_value_rank = size_of(config, "kv_lora_rank", 0);
  if (model->key_value_rank) {
    model->query_rank = size_of(config, "q_lora_rank", 0);
    model->head_width = size_of(config, "qk_nope_head_dim", REQUIRED);
    model->rotary_width = size_of(config, "qk_rope_head_dim", 0);
    model->value_width = size_of(config, "v_head_dim", REQUIRED);
    return;
  }
  const bool shares_one_head = is_set(config, "multi_query") && !is_set(config, "new_decoder_architecture");
  model->key_value_heads =
      shares_one_head
          ? 1
          : size_of(config, "num_key_value_heads,num_kv_heads,n_head_kv,kv_n_heads,multi_query_group_num",
                    model->heads);
  model->head_width = size_of(config, "head_dim,kv_channels",
                              model->width % model->heads == 0 ? model->width / model->heads : REQUIRED);
}

/* No field says so. SiLU always comes with a gate, and GELU only in Gemma. */
static bool is_gated(const config *config) {
  const char *activation =
      text_of(config->fields, "hidden_act,hidden_activation,activation_function,activation");
  if (is_of_family(config, "gemma") || is_of_family(config, "bitnet") || is_of_family(config, "dbrx"))
    return true;
  if (!*activation)
    return field(config->fields, "intermediate_size,moe_intermediate_size,rms_norm_eps,rmsnorm");
  return strcasestr(activation, "silu") || strcasestr(activation, "swish") || strcasestr(activation, "glu");
}

static int64_t count_expert_layers(config *config, int64_t layers) {
  const json_t *flags = field(config->fields, "moe_layer_freq"),
               *dense = field(config->fields, "mlp_only_layers");
  const int64_t first = size_of(config, "first_k_dense_replace,num_dense_layers,moe_layer_start_index", 0);
  const int64_t period = json_is_array(flags) ? 1 : size_of(config, "moe_layer_freq", 1);
  const int64_t step = size_of(config, "decoder_sparse_step,interleave_moe_layer_step", 1);
  int64_t count = 0;
  for (int64_t layer = first; layer < layers; layer++)
    count += layer % period == 0 && (layer + 1) % step == 0 &&
             (!json_is_array(flags) || json_number_value(json_array_get(flags, (size_t)layer)) != 0);
  for (size_t i = 0; i < json_array_size(dense) && count > 0; i++)
    count -= fmod(json_number_value(json_array_get(dense, i)) + 1, (double)step) == 0;
  return count;
}

static void read_mlps(config *config, decoder *model) {
  const int64_t inner = size_of(config, "intermediate_size,n_inner,ffn_dim,ffn_hidden_size", 0);
  model->is_gated = is_gated(config);
  model->experts = size_of(config, "num_local_experts,num_experts,n_routed_experts,moe_num_experts", 0);
  if (model->experts > 1) {
    model->expert_layers = count_expert_layers(config, model->layers);
    model->experts_per_token =
        size_of(config, "num_experts_per_tok,experts_per_token,moe_top_k,moe_k,top_k_experts", REQUIRED);
    model->expert_width =
        size_of(config, "moe_intermediate_size,expert_intermediate_size", inner ? inner : REQUIRED);
    const int64_t shared = size_of(config, "n_shared_experts,num_shared_experts,moe_num_shared_experts", 0) +
                           is_of_family(config, "llama4");
    model->shared_expert_width =
        size_of(config, "shared_expert_intermediate_size,shared_intermediate_size", 0);
    if (model->shared_expert_width == 0)
      model->shared_expert_width = shared * model->expert_width;
  }
  if (model->expert_layers < model->layers && inner == 0 && model->is_gated)
    size_of(config, "intermediate_size", REQUIRED);
  model->mlp_width = size_of(config, "intermediate_size_mlp", inner ? inner : 4 * model->width);
}

/* ---- The whole ---- */

/* A model that also takes images or sound keeps its decoder's fields in a section. */
static const json_t *decoder_fields(const json_t *document) {
  const json_t *section = field(document, "text_config,llm_config,language_config");
  return json_is_object(section) ? section : document;
}

bool is_model_config(const json_t *document) {
  return field(decoder_fields(document), "model_type,architectures," WIDTH_NAMES);
}

/* Reading such a model as a decoder would give products that it does not have. */
static const char *other_kind(const json_t *fields) {
  if (json_is_true(field(fields, "is_encoder_decoder")))
    return "an encoder and a decoder";
  if (field(
          fields,
          "state_size,mamba_d_state,ssm_state_size,ssm_cfg,linear_num_key_heads,conv_L_cache,attn_type_list,linear_attn_config"))
    return "state-space, convolution or linear-attention layers";
  return field(fields, "o_lora_rank,block_configs") ? "layers of a form that gemmlab does not know" : NULL;
}

static const char *type_of(const config *config, const json_t *document) {
  const char *own = text_of(config->fields, "dtype,torch_dtype");
  const char *type = *own ? own : text_of(document, "dtype,torch_dtype");
  return type_from_name(type, &(gemmlab_type){0}) ? type : NULL;
}

bool read_model_config(tally *tally, const json_t *document, const reading_options *options) {
  config config = {.fields = decoder_fields(document), .path = tally->source};
  if (other_kind(config.fields))
    return complain(
        "%s describes a model with %s, and only a transformer's decoder is read; 'gemmlab record' lists the products of any model",
        config.path, other_kind(config.fields));
  decoder model = {.type = type_of(&config, document), .width = size_of(&config, WIDTH_NAMES, REQUIRED)};
  model.layers = size_of(&config, "num_hidden_layers,n_layer,n_layers,num_layers", REQUIRED);
  model.vocabulary = size_of(&config, "vocab_size,padded_vocab_size", 0);
  read_attention(&config, &model);
  read_mlps(&config, &model);
  if (config.has_failed)
    return false;
  if (options->tokens.count == 0)
    return complain(
        "%s describes a model, so it needs --tokens: how many go through it at once, such as 1,2048",
        config.path);
  if (config.fields != document)
    complain("note: %s: only the language model is read", config.path);
  if (!model.type && !options->ignore_types)
    complain("note: %s names no type that gemmlab has, so bf16 is taken", config.path);
  if (field(document, "quantization_config"))
    complain("note: %s: quantization_config is ignored, and the layers are taken as not quantized",
             config.path);
  model.type = model.type ? model.type : "bf16";
  for (size_t i = 0; i < options->tokens.count && !tally->is_full; i++)
    add_decoder_products(tally, &model, options->tokens.items[i], options->training);
  return true;
}
