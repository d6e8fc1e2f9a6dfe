// mma.sync and ldmatrix, by the register layouts of the PTX manual. Like the hardware, f32 sums are rounded
// toward zero. More harshly than the hardware, subnormal tf32 inputs and sums count as zero: no kernel may
// depend on them.
//
// An emulated kernel spends its time here, and this touches only its registers, so it is built without the
// sanitizers.
#include "tests/emulator/emulator.h"

#include "ptx/ldmatrix.cuh"
#include "ptx/mma_8bit.cuh"

#include <cfloat>
#include <cuda_fp16.h>

namespace emulator {
namespace {

// Once all lanes have come, the first to go on carries out the instruction for the whole warp.
template <class Operands, class Instruction> void for_whole_warp(Operands own, Instruction instruction) {
  const auto *const *lanes = reinterpret_cast<const Operands *const *>(meet_warp(&own, ALL_LANES));
  if (own.done)
    return;
  for (int lane = 0; lane < LANES; lane++) {
    if (!lanes[lane])
      fault("a lane has exited before an instruction of the whole warp");
    lanes[lane]->done = true;
  }
  instruction(lanes);
}

// A word holds PER_WORD values along K, and a lane holds HALVES words of a line.
template <int PER_WORD, int HALVES, class Sum, class Word, class Decode, class Round>
void mma(Sum *d, const Word *a, const Word *b, Decode decode, Round round) {
  struct Operands {
    Sum *d;
    const Word *a, *b;
    mutable bool done;
  };
  for_whole_warp(Operands{d, a, b, false}, [&](const Operands *const *lanes) {
    using Value = decltype(decode(*a, 0));
    constexpr int ROWS = 16, COLUMNS = 8, DEPTH = 4 * HALVES * PER_WORD;
    const auto value_at = [&](const Word *Operands::*side, int line, int k, int word) {
      return decode((lanes[4 * line + k / PER_WORD % 4]->*side)[word], k % PER_WORD);
    };
    Value right[DEPTH][COLUMNS];
    for (int k = 0; k < DEPTH; k++)
      for (int column = 0; column < COLUMNS; column++)
        right[k][column] = value_at(&Operands::b, column, k, k / PER_WORD / 4);
    for (int row = 0; row < ROWS; row++) {
      const auto result = [&](int column) -> Sum & {
        return lanes[row % 8 * 4 + column / 2]->d[row / 8 * 2 + column % 2];
      };
      Value sums[COLUMNS];
      for (int column = 0; column < COLUMNS; column++)
        sums[column] = result(column);
      for (int k = 0; k < DEPTH; k++) {
        const Value left = value_at(&Operands::a, row % 8, k, k / PER_WORD / 4 * 2 + row / 8);
        for (int column = 0; column < COLUMNS; column++)
          sums[column] += left * right[k][column];
      }
      for (int column = 0; column < COLUMNS; column++)
        result(column) = round(sums[column]);
    }
  });
}

constexpr auto toward_zero = [](double exact) {
  const auto nearest = static_cast<float>(exact);
  const bool rounded_away = std::isfinite(nearest) && std::fabs(nearest) > std::fabs(exact);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - rounded_away);
};

constexpr auto whole = [](double word, int) { return word; };

float flushed(float value) { return value != 0 && std::fabs(value) < FLT_MIN ? 0 : value; }

} // namespace

// Row r of matrix i comes from lane 8 * i + r.
void deal_rows(uint32_t (&words)[4], MatrixRow row, bool transposed) {
  struct Operands {
    uint32_t *words;
    MatrixRow row;
    mutable bool done;
  };
  for_whole_warp(Operands{words, row, false}, [&](const Operands *const *lanes) {
    for (int lane = 0; lane < LANES; lane++)
      for (int i = 0; i < 4; i++) {
        const auto value_at = [&](int along) -> uint32_t {
          return transposed ? lanes[8 * i + along]->row[lane / 4] : lanes[8 * i + lane / 4]->row[along];
        };
        lanes[lane]->words[i] = value_at(lane % 4 * 2) | value_at(lane % 4 * 2 + 1) << 16;
      }
  });
}

} // namespace emulator

namespace ptx {

using namespace emulator;

void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma<1, 2>(
      d, a, b, [](uint32_t word, int) -> double { return flushed(std::bit_cast<float>(word >> 13 << 13)); },
      [](double sum) { return flushed(toward_zero(sum)); });
}

void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma<2, 2>(
      d, a, b,
      [](uint32_t word, int at) -> double {
        return __half2float(std::bit_cast<__half>(static_cast<uint16_t>(word >> 16 * at)));
      },
      toward_zero);
}

void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma<2, 2>(
      d, a, b, [](uint32_t word, int at) -> double { return std::bit_cast<float>(word >> 16 * at << 16); },
      toward_zero);
}

void mma_u8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma<4, 2>(d, a, b, [](uint32_t word, int at) { return word >> 8 * at & 0xff; }, std::identity{});
}

void mma_s8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma<4, 2>(
      d, a, b, [](uint32_t word, int at) -> uint32_t { return static_cast<int8_t>(word >> 8 * at); },
      std::identity{});
}

void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
  mma<1, 2>(d, a, b, whole, std::identity{});
}

void mma_f64_shallow(double (&d)[4], const double (&a)[2], double b) {
  mma<1, 1>(d, a, &b, whole, std::identity{});
}

} // namespace ptx
