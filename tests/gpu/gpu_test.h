/* The little that a GPU test needs, since cmocka may be missing where it runs. */
#pragma once

#include "core/best.h"
#include "harness/check/verify.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77 };

static int expectations, failures;

static inline void skip_without_gpu(void) {
  gemmlab_card card;
  if (gemmlab_current_card(&card) == GEMMLAB_NO_DEVICE) {
    printf("skipped: %s\n", gemmlab_last_error());
    exit(EXIT_SKIPPED);
  }
}

/* For the steps around a test, without which it cannot go on. */
#define REQUIRE(condition)                                                                                   \
  do {                                                                                                       \
    if (!(condition)) {                                                                                      \
      printf("%s:%d: %s is false (%s; %s)\n", __FILE__, __LINE__, #condition, gemmlab_last_error(),          \
             cudaGetErrorString(cudaGetLastError()));                                                        \
      exit(EXIT_FAILURE);                                                                                    \
    }                                                                                                        \
  } while (0)

#define REQUIRE_CUDA(call) REQUIRE((call) == cudaSuccess)

static inline void expect(bool holds, const kernel_under_test *tested, const gemmlab_problem *problem,
                          const char *what) {
  expectations++;
  failures += !holds;
  if (!holds)
    printf("FAILED %s (%s) in %s at %lldx%lldx%lld: %s\n", tested->strategy->name,
           gemmlab_plan_choice(tested->plan), gemmlab_type_name(problem->type), (long long)problem->m,
           (long long)problem->n, (long long)problem->k, what);
}

static inline void expect_right(finding found, const kernel_under_test *tested,
                                const gemmlab_problem *problem) {
  expect(found.status == CHECK_RIGHT, tested, problem, found.note);
  REQUIRE(!found.context_lost);
}

typedef enum breadth {
  EVERY_STRATEGY,
  OWN_STRATEGIES, /* all but the baselines */
  OWN_VARIANTS,
} breadth;

/* Returns false if the kernel refuses the problem. */
static inline bool plan_tested(kernel_under_test *tested, const gemmlab_problem *problem) {
  const gemmlab_status status =
      gemmlab_plan_create_with(&tested->plan, tested->strategy, tested->variant, problem);
  REQUIRE(status == GEMMLAB_OK ||
          (status == GEMMLAB_UNSUPPORTED && tested->strategy != &gemmlab_strategy_best));
  return status == GEMMLAB_OK;
}

/* Calls `test` with a plan for each built-in kernel that takes the problem. */
static inline void for_each_kernel(breadth wanted, const gemmlab_problem *problem,
                                   void (*test)(const kernel_under_test *, void *), void *context) {
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    const gemmlab_strategy *strategy = gemmlab_strategy_at(i);
    if (wanted != EVERY_STRATEGY && strategy->flags & GEMMLAB_BASELINE)
      continue;
    for (int variant = 0; variant < (wanted == OWN_VARIANTS ? gemmlab_variant_count(strategy) : 1);
         variant++) {
      kernel_under_test tested = {.strategy = strategy,
                                  .variant = wanted == OWN_VARIANTS ? variant : GEMMLAB_ANY_VARIANT,
                                  .stream = cudaStreamPerThread};
      if (plan_tested(&tested, problem))
        test(&tested, context);
      gemmlab_plan_destroy(tested.plan);
    }
  }
}

/* NN, or NT for 8 bits, where that is the layout of the fast kernels and of cuBLASLt's. */
static inline check_case usual_case(gemmlab_type type, int64_t m, int64_t n, int64_t k) {
  return case_in_layout(type, m, n, k, gemmlab_type_size(type) == 1);
}

/* A case and its checker, as the context of a test. */
typedef struct fixture {
  check_case the_case;
  checker *checks;
} fixture;

static inline void with_fixture(breadth wanted, check_case the_case,
                                void (*test)(const kernel_under_test *, void *)) {
  fixture made = {the_case, checker_create(&the_case)};
  REQUIRE(made.checks);
  for_each_kernel(wanted, &the_case.problem, test, &made);
  checker_destroy(made.checks);
}

/* A new copy on the host, once the device is idle. */
static inline void *downloaded(const void *from, size_t bytes) {
  void *copy = malloc(bytes);
  REQUIRE(copy);
  REQUIRE_CUDA(cudaDeviceSynchronize());
  REQUIRE_CUDA(cudaMemcpy(copy, from, bytes, cudaMemcpyDeviceToHost));
  return copy;
}

static inline int conclusion(void) {
  printf("%d of %d expectations held\n", expectations - failures, expectations);
  return failures == 0 && expectations > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
