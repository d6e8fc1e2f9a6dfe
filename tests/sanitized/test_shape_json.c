/* PyTorch's traces and models' config.json files. In the samples, ' stands for ". */
#include "tests/sanitized/shapes_test.h"

#include <unistd.h>

static int64_t seven = 7;
static const reading_options seven_tokens = {.tokens = {&seven, 1}};

/* Valid until the next call. */
static const char *json(const char *text) {
  static char copy[8192];
  snprintf(copy, sizeof copy, "%s", text);
  for (char *quote = copy; (quote = strchr(quote, '\''));)
    *quote = '"';
  return copy;
}

/* ---- Traces ---- */

#define AT(start, duration) "'ts': " #start ", 'dur': " #duration
#define OPERATOR(name, time, inputs)                                                                         \
  "{'ph': 'X', 'cat': 'cpu_op', 'name': 'aten::" name "', 'pid': 1, 'tid': 2, " time                         \
  ", 'args': {'External id': 9, " inputs "}}"
#define INPUTS(types, sizes, strides)                                                                        \
  "'Input type': [" types "], 'Input Dims': [" sizes "], 'Input Strides': [" strides "]"
#define TRACE(events) "{'schemaVersion': 1, 'traceEvents': [" events "], 'id': 18446744073709551615}\n"
#define FLOATS "'float', 'float'"
#define HALVES "'c10::Half', 'c10::Half'"
#define MM(types, time, strides) OPERATOR("mm", time, INPUTS(types, "[8, 2], [2, 4]", strides))
#define ADDMM(name, first, concrete)                                                                         \
  OPERATOR(name, AT(0, 1),                                                                                   \
           INPUTS("'float', " FLOATS, first ", [8, 2], [2, 4]",                                              \
                  "[1], [2, 1], [1, 2]") ", 'Concrete Inputs': ['', '', '', " concrete "]")

#define SCALED_MM(scales, bias, out_dtype)                                                                   \
  TRACE(OPERATOR("_scaled_mm", AT(0, 1),                                                                     \
                 INPUTS("'c10::Float8_e4m3fn', 'c10::Float8_e4m3fn', " FLOATS ", '" bias "'",                \
                        "[8, 256], [256, 384], " scales,                                                     \
                        "[256, 1], [1, 256]") ", 'Concrete Inputs': ['', '', '', '', '', '', '" out_dtype    \
                                              "']"))

static const char autocast_trace[] = TRACE(MM(HALVES, AT(12, 5), "[2, 1], [4, 1]") ", " MM(
    FLOATS, AT(10, 8), "[2, 1], [4, 1]") ", " MM(HALVES, AT(18, 2), "[2, 1], [4, 1]"));

static void a_trace_gives_its_innermost_products(void **state) {
  (void)state;
  const char *const cases[][2] = {
      {TRACE(MM(FLOATS, AT(0, 1), "[1, 8], [1, 2]")), "8x4x2:TT/f32"},
      {TRACE(MM(FLOATS, AT(0, 1), "[0, 0], [16, 1]")), "8x4x2/f32"},
      {autocast_trace, "8x4x2/f16*2"},
      {"[" MM(FLOATS, AT(0, 1),
              "[2, 1], [4, 1]") ", {'cat': 'kernel', 'name': 'gemm_tf32f32', 'args': {'External id': 9}}]",
       "8x4x2/tf32"},
      {TRACE(ADDMM("addmm", "[4]", "'1', '1'")), "8x4x2:NT/f32[bias]"},
      {TRACE(ADDMM("addmm", "[4]", "'0.', '1'")), "8x4x2:NT/f32"},
      {TRACE(ADDMM("addmm", "[8, 4]", "'1', '1'")), "8x4x2:NT/f32"},
      {TRACE(ADDMM("_addmm_activation", "[4]", "'1', '1', 'True'")), "8x4x2:NT/f32[bias+gelu]"},
      {TRACE(OPERATOR("bmm", AT(0, 1),
                      INPUTS(HALVES ", 'Scalar'", "[3, 8, 2], [3, 2, 4], []",
                             "[16, 2, 1], [8, 1, 2], []") ", 'Concrete Inputs': ['', '', '6']")),
       "8x4x2:NT/f16[batch 3, f32 out]"},
      {TRACE(OPERATOR("_grouped_mm", AT(0, 1), INPUTS(HALVES, "[8, 2], [3, 2, 4]", "[2, 1], [8, 4, 1]"))),
       "8x4x2/f16[3 groups]"},
      {TRACE(OPERATOR("mv", AT(0, 1), INPUTS(FLOATS, "[8, 2], [2]", "[2, 1], [1]"))), "8x1x2/f32"},
      {SCALED_MM("[], []", "", "15"), "8x384x256:NT/e4m3"},
      {SCALED_MM("[8, 1], [1, 384]", "c10::Half", "5"), "8x384x256:NT/e4m3[row scales, f16 out, bias]"},
      {SCALED_MM("[8, 2], [4, 3]", "", "6"), "8x384x256:NT/e4m3[block scales, f32 out]"},
      {TRACE(OPERATOR("_int_mm", AT(0, 1),
                      INPUTS("'signed char', 'signed char'", "[8, 2], [2, 4]", "[2, 1], [1, 2]"))),
       "8x4x2:NT/i8"},
      {TRACE(OPERATOR("linear", AT(0, 9), "'x': 0") ", " MM(FLOATS, AT(1, 1), "")), "8x4x2:NT/f32"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_string_equal(outcome_of_file(json(cases[i][0])), cases[i][1]);
    assert_string_equal(last_complaint(), "none");
  }
}

static void what_a_file_lacks_is_said(void **state) {
  (void)state;
  const char *const cases[][2] = {
      {TRACE(MM(FLOATS, AT(0, 1), "")), "kept 1 call as NN, since the trace has no strides"},
      {TRACE(MM("'c10::complex<float>', 'c10::complex<float>'", AT(0, 1), "[2, 1], [4, 1]")),
       "with complex inputs: 8x4x2:NN"},
      {TRACE(OPERATOR("mm", AT(0, 1), "'x': 0")), "record_shapes=True"},
      {SCALED_MM("[8, 2], [2, 384]", "", "15"), "another layout of scales"},
      {SCALED_MM("[], []", "", "24"), "with e4m3 inputs and 8-bit output"},
      {TRACE(""), "none of PyTorch's matrix products"},
      {"{'traceEvents': [\n{'name': 'at", "s.csv:2: not valid JSON: it is cut off"},
      {"{'a': 1,\n\n'b': nothing, 'c': 2}", "s.csv:3: not valid JSON"},
      {"{'a': 1} {'a': 2}", "more text follows"},
      {"{'a': 1}", "neither a PyTorch profiler's trace nor a model's config.json"},
      {"{'model_type': 'x', 'hidden_size': 8}", "does not give num_hidden_layers"},
      {"{'hidden_size': 8.5}", "hidden_size must be one whole number"},
      {"{'d_model': 8, 'is_encoder_decoder': true}", "an encoder and a decoder"},
      {"{'n_embd': 8, 'n_layer': 1, 'n_head': 2}", "needs --tokens"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    outcome_of_file(json(cases[i][0]));
    assert_holds(last_complaint(), cases[i][1]);
  }
}

static const char *outcome_of_repeats(const char *start, const char *piece, int count, const char *end) {
  FILE *file = fopen(scratch_file("long.json", start), "a");
  for (int i = 0; i < count; i++)
    fputs(piece, file);
  fputs(end, file);
  fclose(file);
  shape_list list = {0};
  return outcome_of(shapes_add_file(&list, scratch_path("long.json"), &(reading_options){0}), &list);
}

static void json_has_limits_and_a_long_trace_is_within_them(void **state) {
  (void)state;
  assert_string_equal(
      outcome_of_repeats("[", json(MM(FLOATS, AT(0, 1), "[2, 1], [4, 1]") ",\n"), 40000, "{}]"),
      "8x4x2/f32*40000");
  assert_holds(outcome_of_repeats("{\"a\": ", "[", 100000, ""), "deeper than the limit");
  assert_holds(outcome_of_repeats("{\"a\": \"", "12345678", 1 << 20, "\"}"), "limit of 4 MiB");
  assert_int_equal(truncate(scratch_file("huge.json", "{\"a\": 1"), (off_t)1 << 32), 0);
  shape_list list = {0};
  assert_holds(outcome_of(shapes_add_file(&list, scratch_path("huge.json"), &(reading_options){0}), &list),
               "limit of 1024 MiB");
}

/* ---- Models ---- */

static const char llama3_8b[] =
    "{'hidden_size': 4096, 'intermediate_size': 14336, 'hidden_act': 'silu', 'num_hidden_layers': 32, 'num_attention_heads': 32, 'num_key_value_heads': 8, 'vocab_size': 128256, 'torch_dtype': 'bfloat16'}";
static const char gpt2[] =
    "{'n_embd': 768, 'n_inner': null, 'activation_function': 'gelu_new', 'n_layer': 12, 'n_head': 12, 'vocab_size': 50257}";
static const char deepseek_v3[] =
    "{'hidden_size': 7168, 'intermediate_size': 18432, 'hidden_act': 'silu', 'num_hidden_layers': 61, 'num_attention_heads': 128, 'vocab_size': 129280,"
    " 'q_lora_rank': 1536, 'kv_lora_rank': 512, 'qk_nope_head_dim': 128, 'qk_rope_head_dim': 64, 'v_head_dim': 128, 'first_k_dense_replace': 3,"
    " 'n_routed_experts': 256, 'n_shared_experts': 1, 'num_experts_per_tok': 8, 'moe_intermediate_size': 2048, 'moe_layer_freq': 1}";

static shape_list layers_of(const char *config, int64_t tokens, bool training) {
  shape_list list = {0};
  assert_true(shapes_add_file(&list, scratch_file("config.json", json(config)),
                              &(reading_options){.tokens = {&tokens, 1}, .training = training}));
  return list;
}

static void assert_gives_suite(const char *config, int64_t tokens, const char *path) {
  shape_list layers = layers_of(config, tokens, true), suite = {0};
  assert_true(shapes_add_file(&suite, path, &(reading_options){0}));
  assert_int_equal(layers.count, suite.count);
  for (size_t i = 0; i < suite.count; i++)
    assert_true(shape_has_same_product(&layers.items[i], &suite.items[i]) &&
                layers.items[i].calls == suite.items[i].calls);
  shapes_free(&layers);
  shapes_free(&suite);
}

static void dense_models_give_their_suites(void **state) {
  (void)state;
  assert_gives_suite(llama3_8b, 2048, "bench/suites/llama3_8b_training.csv");
  assert_gives_suite(gpt2, 8192, "bench/suites/gpt2_training.csv");
}

/* With the embedding, which no product uses. */
static void assert_billions_of_weights(const char *config, int64_t embedding, double billions,
                                       double within) {
  shape_list list = layers_of(config, 1, false);
  int64_t weights = embedding;
  for (const shape *each = list.items; each < list.items + list.count; each++)
    weights += each->n * each->k * each->calls * (each->features.groups ? each->features.groups : 1);
  shapes_free(&list);
  assert_in_range(weights, (billions - within) * 1e9, (billions + within) * 1e9);
}

static void models_have_their_published_sizes(void **state) {
  (void)state;
  assert_billions_of_weights(deepseek_v3, 129280L * 7168, 671, 0.5);
  static const char mixtral_8x7b[] =
      "{'hidden_size': 4096, 'intermediate_size': 14336, 'hidden_act': 'silu', 'num_hidden_layers': 32, 'num_attention_heads': 32, 'num_key_value_heads': 8, 'vocab_size': 32000, 'num_local_experts': 8, 'num_experts_per_tok': 2}";
  assert_billions_of_weights(mixtral_8x7b, 32000L * 4096, 46.7, 0.05);
  static const char qwen3_30b[] =
      "{'hidden_size': 2048, 'intermediate_size': 6144, 'hidden_act': 'silu', 'num_hidden_layers': 48, 'num_attention_heads': 32, 'num_key_value_heads': 4, 'head_dim': 128, 'vocab_size': 151936, 'num_experts': 128, 'num_experts_per_tok': 8, 'moe_intermediate_size': 768}";
  assert_billions_of_weights(qwen3_30b, 151936L * 2048, 30.5, 0.05);
  static const char gemma2_9b[] =
      "{'model_type': 'gemma2', 'hidden_size': 3584, 'intermediate_size': 14336, 'hidden_act': 'gelu_pytorch_tanh', 'num_hidden_layers': 42, 'num_attention_heads': 16, 'num_key_value_heads': 8, 'head_dim': 256, 'vocab_size': 256000}";
  assert_billions_of_weights(gemma2_9b, 0, 9.24, 0.01);
}

static void experts_are_groups_and_their_weight_gradients_a_batch(void **state) {
  (void)state;
  const char *config = json(
      "{'torch_dtype': 'float16', 'text_config': {'hidden_size': 16, 'intermediate_size': 40, 'num_hidden_layers': 5, 'num_attention_heads': 2, 'num_experts': 4, 'num_experts_per_tok': 2, 'moe_intermediate_size': 12, 'mlp_only_layers': [0, 1]}}");
  const char *outcome = outcome_with(config, (reading_options){.tokens = {&seven, 1}, .training = true});
  const char *const parts[] = {"7x80x16:NT/f16*2(mlp gate and up forward 7 tokens)", "7x4x16:NT/f16*3(router",
                               "14x24x16:NT/f16[4 groups]*3", "14x16x24/f16[4 groups]*3",
                               "24x16x4:TN/f16[batch 4]*3"};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    assert_holds(outcome, parts[i]);
}

static void mutated_json_gives_valid_shapes_or_a_complaint(void **state) {
  (void)state;
  assert_survives_mutation(json(autocast_trace), (reading_options){0});
  assert_survives_mutation(json(deepseek_v3),
                           (reading_options){.tokens = seven_tokens.tokens, .training = true});
  assert_survives_mutation(json(gpt2), seven_tokens);
}

int main(void) {
  if (strstr(outcome_of_file("{}"), "libjansson-dev"))
    return 77;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_trace_gives_its_innermost_products),
      cmocka_unit_test(what_a_file_lacks_is_said),
      cmocka_unit_test(json_has_limits_and_a_long_trace_is_within_them),
      cmocka_unit_test(dense_models_give_their_suites),
      cmocka_unit_test(models_have_their_published_sizes),
      cmocka_unit_test(experts_are_groups_and_their_weight_gradients_a_batch),
      cmocka_unit_test(mutated_json_gives_valid_shapes_or_a_complaint),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
