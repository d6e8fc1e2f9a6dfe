/* A transformer's sizes, and the products of its linear layers. */
#pragma once

#include "harness/workload/tally.h"

/* No size is above this, so that products of three stay within 64 bits. */
#define DECODER_MAX_SIZE ((int64_t)1 << 20)

/* A size of 0 means that the model has no such part. */
typedef struct decoder {
  const char *type;
  int64_t layers, width, vocabulary;
  int64_t heads, key_value_heads, head_width;
  /* Latent attention, as in DeepSeek-V2. A head's query has `head_width` values and `rotary_width` more. */
  int64_t query_rank, key_value_rank, rotary_width, value_width;
  int64_t mlp_width;
  bool is_gated;
  int64_t expert_layers, experts, experts_per_token, expert_width, shared_expert_width;
} decoder;

/* One pass over `tokens` tokens; with `training`, also the gradients of each layer's input and weights. */
void add_decoder_products(tally *tally, const decoder *model, int64_t tokens, bool training);
