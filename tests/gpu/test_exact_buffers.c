/* Every variant on buffers with no slack around them. The checker's guard bands would hide a stray read from
 * compute-sanitizer, so this is the program that the sanitizer runs. It may be given a type, and then a shard
 * of the cases such as 2/4.
 */
#include "tests/gpu/gpu_test.h"

#include "common/problem.h"

#include <string.h>

enum { MODEST_BYTE = 0x3c }; /* in every type, a finite value that is not zero */

enum { OPERANDS = 5 }; /* A, B, C and the scales */

typedef struct buffers {
  gemmlab_problem problem;
  void *memory[OPERANDS];
  size_t bytes[OPERANDS];
} buffers;

static buffers allocate(const gemmlab_problem *p) {
  const size_t size = gemmlab_type_size(p->type);
  size_t scales_a, scales_b;
  gemmlab_scale_counts(p, &scales_a, &scales_b);
  buffers made = {.problem = *p,
                  .bytes = {(size_t)gemmlab_a_extent(p) * size, (size_t)gemmlab_b_extent(p) * size,
                            (size_t)gemmlab_c_extent(p) * gemmlab_c_size(p), scales_a * sizeof(float),
                            scales_b * sizeof(float)}};
  for (int i = 0; i < OPERANDS && made.bytes[i] > 0; i++) {
    REQUIRE_CUDA(cudaMalloc(&made.memory[i], made.bytes[i]));
    REQUIRE_CUDA(cudaMemset(made.memory[i], MODEST_BYTE, made.bytes[i]));
  }
  return made;
}

/* Random bits span every exponent, which sends split kernels down their fallback. */
static void scramble_a(const buffers *on) {
  unsigned char *noise = malloc(on->bytes[0]);
  REQUIRE(noise);
  uint32_t state = 1;
  for (size_t i = 0; i < on->bytes[0]; i++)
    noise[i] = (unsigned char)((state = state * 1664525 + 1013904223) >> 24);
  REQUIRE_CUDA(cudaMemcpy(on->memory[0], noise, on->bytes[0], cudaMemcpyHostToDevice));
  free(noise);
}

static void writes_the_last_element(const kernel_under_test *tested, void *context) {
  const buffers *on = context;
  const size_t size = gemmlab_c_size(&on->problem);
  char *last = (char *)on->memory[2] + on->bytes[2] - size, untouched[sizeof(double)];
  const gemmlab_operands operands = {.a = on->memory[0],
                                     .b = on->memory[1],
                                     .c = on->memory[2],
                                     .scale_a = on->memory[3],
                                     .scale_b = on->memory[4]};
  memset(untouched, MODEST_BYTE, sizeof untouched);
  REQUIRE_CUDA(cudaMemsetAsync(last, MODEST_BYTE, size, tested->stream));
  REQUIRE(gemmlab_plan_run(tested->plan, &operands, tested->stream) == GEMMLAB_OK);
  void *after = downloaded(last, size);
  expect(memcmp(after, untouched, size) != 0, tested, &on->problem, "the last element of C is unwritten");
  free(after);
}

static bool is_asked(gemmlab_type type, size_t index, int argc, char **argv) {
  char *slash = NULL;
  const size_t shard = argc > 2 ? strtoul(argv[2], &slash, 10) : 1,
               shards = slash && *slash ? strtoul(slash + 1, NULL, 10) : 1;
  REQUIRE(shard >= 1 && shard <= shards);
  return (argc < 2 || strcmp(argv[1], gemmlab_type_name(type)) == 0) && index % shards == shard - 1;
}

int main(int argc, char **argv) {
  skip_without_gpu();
  static const struct {
    int64_t m, n, k;
    int layout;
    bool scrambled;
  } cases[] = {{67, 35, 531, 4, false},  {35, 67, 139, 11, true},  {3, 131, 1100, 7, false},
               {131, 1, 300, 0, false},  {67, 136, 40, 0, false},  {37, 131, 23, 11, false},
               {40, 72, 24, 17, false},  {12, 136, 520, 1, false}, {8, 34056, 8, 1, false},
               {13, 136, 400, 1, false}, {69, 40, 144, 1, false}};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      if (!is_asked(type, i, argc, argv))
        continue;
      check_case laid = case_in_layout(type, cases[i].m, cases[i].n, cases[i].k, cases[i].layout);
      if (type == GEMMLAB_E4M3)
        laid.problem.scaling = i % 2 ? GEMMLAB_SCALING_BLOCK : GEMMLAB_SCALING_ROW;
      buffers on = allocate(&laid.problem);
      if (cases[i].scrambled)
        scramble_a(&on);
      REQUIRE_CUDA(cudaDeviceSynchronize());
      for_each_kernel(OWN_VARIANTS, &laid.problem, writes_the_last_element, &on);
      printf("%s, case %zu: %d calls so far\n", gemmlab_type_name(type), i, expectations);
      fflush(stdout);
      for (int matrix = 0; matrix < OPERANDS; matrix++)
        REQUIRE_CUDA(cudaFree(on.memory[matrix]));
    }
  return conclusion();
}
