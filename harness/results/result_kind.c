#include "harness/results/result_kind.h"

const result_kind RESULT_KINDS[RESULT_KIND_COUNT] = {
    {"gemm", "gemmlab run", .marks = {"m", "n", "k"}, .metrics = {"gflops", "vs_cublas", "limit_share"},
     .keys = {{"type", "--types", KEY_WORD, ""}, {"m", "--sizes", KEY_SHAPE, ""}}},
    {"step", "gemmlab step", .marks = {"layers", "batch"}, .metrics = {"gflops", "vs_cublas", "limit_share"},
     .keys = {{"layers", "--layers", KEY_LAYERS, "step "}, {"batch", "--batch", KEY_COUNT, "batch "}}},
    {"reduce", "gemmlab reduce", .marks = {"op", "n"}, .metrics = {"gbps", "vs_cub", "bandwidth_share"},
     .keys = {{"op", "--ops", KEY_WORD, ""},
              {"type", "--types", KEY_WORD, ""},
              {"n", "--sizes", KEY_LENGTH, ""}}},
};
