#include "harness/results/result_kind.h"

#include <string.h>

static const char *uniform(const char *type) { return (void)type, "uniform"; }

static const char *one(const char *type) { return (void)type, "1"; }

static const char *none(const char *type) { return (void)type, "none"; }

static const char *usual_out_type(const char *type) {
  static const char *const widened[][2] = {{"tf32", "f32"}, {"e4m3", "bf16"}, {"i8", "i32"}};
  for (size_t i = 0; i < sizeof widened / sizeof *widened; i++)
    if (strcmp(type, widened[i][0]) == 0)
      return widened[i][1];
  return type;
}

static const char *usual_scaling(const char *type) { return strcmp(type, "e4m3") == 0 ? "tensor" : "none"; }

const result_kind RESULT_KINDS[RESULT_KIND_COUNT] = {
    {"gemm", "gemmlab run", .marks = {"m", "n", "k"}, .metrics = {"gflops", "vs_cublas", "limit_share"},
     .keys = {{"type", "--types", KEY_WORD, .prefix = ""},
              {"m", "--sizes", KEY_SHAPE, .prefix = ""},
              {"batch", "--batched", KEY_COUNT, "batch ", one},
              {"groups", "--groups", KEY_COUNT, "groups ", none},
              {"out_type", "--out-type", KEY_WORD, "to ", usual_out_type},
              {"epilogue", "--epilogue", KEY_WORD, "then ", none},
              {"scaling", "--scaling", KEY_WORD, "scaled by ", usual_scaling},
              {"inputs", "--inputs", KEY_WORD, "on ", uniform}}},
    {"step", "gemmlab step", .marks = {"layers", "batch"}, .metrics = {"gflops", "vs_cublas", "limit_share"},
     .keys = {{"layers", "--layers", KEY_LAYERS, .prefix = "step "},
              {"batch", "--batch", KEY_COUNT, .prefix = "batch "},
              {"inputs", NULL, KEY_WORD, "on ", uniform}}},
    {"reduce", "gemmlab reduce", .marks = {"op", "n"}, .metrics = {"gbps", "vs_cub", "bandwidth_share"},
     .keys = {{"op", "--ops", KEY_WORD, .prefix = ""},
              {"type", "--types", KEY_WORD, .prefix = ""},
              {"n", "--sizes", KEY_LENGTH, .prefix = ""}}},
};
