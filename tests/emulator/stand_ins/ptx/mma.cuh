// mma.sync by the register layouts of the PTX manual. Like the hardware, f32 sums are rounded toward zero.
// More harshly than the hardware, subnormal tf32 inputs and sums count as zero: no kernel may depend on them.
#pragma once

#include <cstdint>

namespace emulator {

inline float toward_zero(double exact) {
  const auto nearest = static_cast<float>(exact);
  return std::isfinite(nearest) && std::fabs(nearest) > std::fabs(exact) ? std::nextafter(nearest, 0.0F)
                                                                         : nearest;
}

inline float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value; }

// Each lane decodes its words into PER_WORD values, once, and then reads those of the other lanes. This is
// where an emulated kernel spends its time, and it touches none of the kernel's memory, so the sanitizers
// leave it be.
template <int PER_WORD, class Sum, class Word, int HALVES, class Decode, class Round>
[[gnu::noinline, gnu::no_sanitize("address", "undefined")]] void
mma(Sum (&d)[4], const Word (&a)[2 * HALVES], const Word (&b)[HALVES], Decode decode, Round round) {
  using Value = decltype(decode(a[0], 0));
  struct Values {
    Value a[2 * HALVES][PER_WORD], b[HALVES][PER_WORD];
  } own;
  for (int at = 0; at < PER_WORD; at++)
    for (int word = 0; word < 2 * HALVES; word++) {
      own.a[word][at] = decode(a[word], at);
      if (word < HALVES)
        own.b[word][at] = decode(b[word], at);
    }
  const auto *const *lanes = reinterpret_cast<const Values *const *>(meet_warp(&own, ALL_LANES));
  const int row = lane() / 4, first_column = lane() % 4 * 2;
  for (int i = 0; i < 4; i++) {
    Value sum = d[i];
    for (int word = 0; word < 4 * HALVES; word++)
      for (int at = 0; at < PER_WORD; at++)
        sum += lanes[4 * row + word % 4]->a[word / 4 * 2 + i / 2][at] *
               lanes[4 * (first_column + i % 2) + word % 4]->b[word / 4][at];
    d[i] = round(sum);
  }
  sync_warp(ALL_LANES);
}

template <class Half> double half_of(uint32_t word, int at) {
  return static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(word >> 16 * at)));
}

inline double whole(double word, int) { return word; }

} // namespace emulator

namespace ptx {

inline uint32_t round_for_tf32(uint32_t bits) {
  return std::isnan(std::bit_cast<float>(bits)) ? 0x7fffffff : bits + 0x1000;
}

inline void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator::mma<1>(
      d, a, b,
      [](uint32_t word, int) -> double { return emulator::flushed(__uint_as_float(word >> 13 << 13)); },
      [](double sum) { return emulator::flushed(emulator::toward_zero(sum)); });
}

inline void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator::mma<2>(d, a, b, emulator::half_of<__half>, emulator::toward_zero);
}

inline void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator::mma<2>(d, a, b, emulator::half_of<__nv_bfloat16>, emulator::toward_zero);
}

inline void mma_u8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator::mma<4>(d, a, b, [](uint32_t word, int at) { return word >> 8 * at & 0xff; }, std::identity{});
}

inline void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
  emulator::mma<1>(d, a, b, emulator::whole, std::identity{});
}

inline void mma_f64_shallow(double (&d)[4], const double (&a)[2], double b) {
  emulator::mma<1, double, double, 1>(d, a, {b}, emulator::whole, std::identity{});
}

} // namespace ptx
