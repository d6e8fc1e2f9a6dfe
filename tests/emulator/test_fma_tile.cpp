// fma_tile as the Hopper kernels call it: tile after tile in one block, on the inputs that they hand over.
#include "tests/emulator/cuda_on_cpu.h"

#include "common/launch.cuh"
#include "fma/fma_tile.cuh"
#include "harness/check/verify.h"

#include "tests/emulator/cmocka_cpp.h"

namespace {

constexpr int PARTS = 2;

template <int BM, int BN, int THREADS>
__global__ void every_tile(Operand<float> a, Operand<float> b, Output<float> output) {
  const int64_t k_begin = a.depth * blockIdx.z / PARTS, k_end = a.depth * (blockIdx.z + 1) / PARTS;
  for (int64_t row = 0; row < output.m; row += BM)
    for (int64_t column = 0; column < output.n; column += BN)
      fma_tile<BM, BN, THREADS>(a, b, output, row, column, k_begin, k_end, dynamic_shared<float>());
}

gemmlab_status plan(gemmlab_job *job) {
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, PARTS);
  return GEMMLAB_OK;
}

template <int BM, int BN, int THREADS>
gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const Launch shape = {
      .grid = {1, 1, PARTS}, .block = THREADS, .shared_bytes = FMA_TILE_SHARED_BYTES<BM, BN, THREADS>};
  GEMMLAB_TRY(launch(every_tile<BM, BN, THREADS>, shape, job->card, stream,
                     operand_a<float>(job->problem, *operands), operand_b<float>(job->problem, *operands),
                     output_of<float>(*job, *operands, PARTS)));
  return gemmlab_split_k_reduce(job, operands, PARTS, stream);
}

template <int BM, int BN, int THREADS> void is_right_on_hard_inputs(void **) {
  const gemmlab_strategy strategy = {.version = GEMMLAB_STRATEGY_VERSION,
                                     .name = "every_tile",
                                     .arithmetic = "fma",
                                     .types = TYPE_F32,
                                     .plan = plan,
                                     .run = run<BM, BN, THREADS>};
  const kernel_under_test tested = {.strategy = &strategy, .variant = GEMMLAB_ANY_VARIANT};
  for (const input_class inputs : {INPUTS_WIDE, INPUTS_NOT_FINITE}) {
    const bool transposed = inputs == INPUTS_WIDE;
    const check_case the_case = {.problem =
                                     dense_problem(GEMMLAB_F32, BM + 3, BN - 1, 37, transposed, transposed),
                                 .seed = 1,
                                 .inputs = inputs,
                                 .offset = 1};
    const finding found = verify_case(&the_case, &tested);
    if (found.status != CHECK_RIGHT)
      fail_msg("%s inputs: %s", input_class_name(inputs), found.note);
  }
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      {.name = "128x128", .test_func = is_right_on_hard_inputs<128, 128, 256>},
      {.name = "128x96", .test_func = is_right_on_hard_inputs<128, 96, 256>},
      {.name = "128x64", .test_func = is_right_on_hard_inputs<128, 64, 256>},
      {.name = "64x64", .test_func = is_right_on_hard_inputs<64, 64, 128>},
      {.name = "64x32", .test_func = is_right_on_hard_inputs<64, 32, 128>},
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
