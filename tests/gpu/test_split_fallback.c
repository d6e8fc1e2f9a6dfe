/* The split kernels' fallbacks under the rest of the contract. With beta != 0, a sum that is stored and then
 * computed again would count C twice; and a block with several tiles must mend just the right ones. */
#include "tests/gpu/gpu_test.h"

#include <string.h>

static void is_right_on_hard_inputs(const kernel_under_test *tested, void *context) {
  static const input_class classes[] = {INPUTS_RARE_SPIKES, INPUTS_HUGE_MEETS_ZERO, INPUTS_TILTED_K,
                                        INPUTS_NOT_FINITE};
  const fixture *on = context;
  if (strncmp(gemmlab_plan_arithmetic(tested->plan), "split", strlen("split")) != 0)
    return;
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
    expect_right(verify_inputs(on->checks, tested, classes[i], 16), tested, &on->the_case.problem);
}

int main(void) {
  skip_without_gpu();
  with_fixture(OWN_VARIANTS, case_in_layout(GEMMLAB_F32, 150, 201, 700, 9), is_right_on_hard_inputs);
  with_fixture(OWN_VARIANTS, case_in_layout(GEMMLAB_F32, 260, 132, 330, 6), is_right_on_hard_inputs);
  with_fixture(OWN_VARIANTS, case_in_layout(GEMMLAB_F32, 300, 201, 37, 9), is_right_on_hard_inputs);
  with_fixture(OWN_VARIANTS, case_in_layout(GEMMLAB_F32, 1030, 1700, 100, 3), is_right_on_hard_inputs);
  with_fixture(OWN_STRATEGIES, case_in_layout(GEMMLAB_F32, 2200, 1500, 130, 4), is_right_on_hard_inputs);
  with_fixture(OWN_STRATEGIES, case_in_layout(GEMMLAB_F32, 1100, 1000, 16500, 9),
               is_right_on_hard_inputs); /* two runs of K */
  if (expectations == 0) {
    puts("skipped: this card or build has no split kernel");
    return EXIT_SKIPPED;
  }
  return conclusion();
}
