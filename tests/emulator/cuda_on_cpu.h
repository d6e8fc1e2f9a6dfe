// What nvcc gives every .cu file, for the host's compiler: keywords and intrinsics. The Makefile includes it
// ahead of each emulated source.
#pragma once

#include "tests/emulator/runtime.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <utility>

// After CUDA's own headers, which must see a host compiler.
#define __CUDA_ARCH__ 800

#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#undef __noinline__
#define __shared__ static // blocks run in turn, so they can all use one copy
#define __launch_bounds__(...)
#define __grid_constant__
#define __noinline__

inline void __syncthreads(int line = __builtin_LINE()) { emulator::sync_block(false, line); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return emulator::sync_block(vote, line);
}
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return emulator::sync_block(vote, line) > 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) { return !__syncthreads_or(!vote, line); }
inline void __syncwarp(unsigned mask = emulator::ALL_LANES) { emulator::sync_warp(mask); }
inline void __threadfence() {}

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = emulator::LANES) {
  return emulator::shuffle(mask, value, emulator::lane() / width * width + (source & (width - 1)));
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return emulator::shuffle(mask, value, emulator::lane() ^ bits);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, int distance, int width = emulator::LANES) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width + distance < width ? lane + distance : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  unsigned ballot = 0;
  const auto votes = emulator::gather_warp(vote ? 1 : 0, mask);
  for (int lane = 0; lane < emulator::LANES; lane++)
    ballot |= unsigned{votes[lane] == 1} << lane;
  return ballot;
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }

// One thread runs at a time, so any update is atomic.
template <class T> T atomicAdd(T *target, std::type_identity_t<T> value) {
  return std::exchange(*target, *target + value);
}

inline unsigned atomicInc(unsigned *target, unsigned last) {
  return std::exchange(*target, *target >= last ? 0 : *target + 1);
}

template <class T> T __ldg(const T *source) { return *source; }
template <class T> void __stwb(T *target, T value) { *target = value; }
template <class T> T __ldcg(const T *source) { return *source; }
template <class A, class B> std::common_type_t<A, B> min(A a, B b) {
  return std::min<std::common_type_t<A, B>>(a, b);
}
template <class A, class B> std::common_type_t<A, B> max(A a, B b) {
  return std::max<std::common_type_t<A, B>>(a, b);
}
using std::isfinite, std::isinf, std::isnan;

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline float __fdividef(float dividend, float divisor) { return dividend / divisor; }

// The C library declares these two names for itself.
#define __expf expf
#define __logf logf
