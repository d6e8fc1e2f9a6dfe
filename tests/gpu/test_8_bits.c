/* Every strategy and variant that offers e4m3 or i8, on the emulator's cases and on those too large for it.
 */
#include "tests/gpu/gpu_test.h"
#include "tests/support/eight_bit_cases.h"

static const batch_case large_cases[] = {
    /* Few rows, against many columns or a long K. */
    {SHAPE(1, 1040, 4096, "NT")},
    {SHAPE(2, 130, 5008, "NT"), .beta = true},
    {SHAPE(8, 17040, 272, "NT")},
    {SHAPE(13, 777, 1168, "NT"), .bias = true, .activation = GEMMLAB_SILU},
    {SHAPE(32, 528, 2064, "NT")},
    {SHAPE(60, 400, 1024, "NT"), .bias = true},
    {SHAPE(100, 272, 4880, "NT"), .padding = 16},
    /* Whole tiles, ragged ones, and more of them than SMs. */
    {SHAPE(256, 512, 512, "NT")},
    {SHAPE(261, 329, 1296, "NT"), .beta = true},
    {SHAPE(200, 400, 400, "NT"), .bias = true, .beta = true, .activation = GEMMLAB_GELU},
    {SHAPE(17412, 16, 144, "NT"), .activation = GEMMLAB_RELU},
    {SHAPE(300, 3, 1000, "NT"), .padding = 8},
    /* Other layouts. */
    {SHAPE(144, 272, 1040, "NN")},
    {SHAPE(272, 144, 528, "TN"), .bias = true},
    {SHAPE(131, 259, 777, "TT"), .beta = true},
    {SHAPE(3, 300, 4999, "NN")},
    {SHAPE(130, 144, 1024, "NT"), .offset = 4},
    {SHAPE(9, 256, 1024, "NT"), .offset = 1},
    /* Batches and groups. */
    {SHAPE(132, 144, 400, "NT"), .batch = 3},
    {SHAPE(20, 144, 272, "NT"), .batch = 5, .layout = ITEMS_SHARE_B, .beta = true},
    {SHAPE(5, 7, 9, "NN"), .batch = 300},
    {SHAPE(300, 272, 400, "NT"), .groups = 40, .bad_ends = true},
};

int main(void) {
  skip_without_gpu();
  eight_bit_tally tally = {0};
  check_8_bit_cases(eight_bit_cases, eight_bit_case_count, 1, &tally);
  check_8_bit_cases(large_cases, sizeof large_cases / sizeof *large_cases, 1, &tally);
  check_every_8_bit_value(&tally);
  check_i8_wraps(&tally);
  expectations = tally.right + tally.wrong, failures = tally.wrong;
  gemmlab_card card;
  REQUIRE(gemmlab_current_card(&card) == GEMMLAB_OK);
  /* Where cuBLASLt has them all, its answers show that the scales lie as its own do. */
  if (card.arch == 90 && CUDART_VERSION >= 12090)
    REQUIRE(tally.baseline_scalings[0] == 0xe && tally.baseline_scalings[1] == 0x7);
  return conclusion();
}
