// The order in which blocks take the tiles of C: down each column of a band of rows, then on to the next
// band. Blocks that run together then cover a squarish part of C, and share its operands in L2.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// Divides numbers below 2^31 by a multiplication. A division would cost a short kernel time, and its result
// could not stay in a uniform register.
struct Divisor {
  unsigned value, shift, multiplier;

  explicit Divisor(unsigned divisor)
      : value(divisor), shift(31 + std::bit_width(divisor - 1)),
        multiplier(static_cast<unsigned>((uint64_t{1} << shift) / divisor + 1)) {}

  __device__ unsigned quotient(unsigned dividend) const { return uint64_t{dividend} * multiplier >> shift; }
};

class TileOrder {
public:
  struct Place {
    unsigned down, across;
  };

  // For fewer than 2^31 tiles. A band's height, in tiles, is a power of two.
  TileOrder(unsigned down, unsigned across, unsigned height = 8)
      : height_log2(std::countr_zero(height)), last_band((down - 1) / height),
        per_band(std::min(down, height) * across), last_height(down - last_band * height) {}

  __device__ Place place(unsigned tile) const {
    const unsigned band = per_band.quotient(tile), at = tile - band * per_band.value;
    const unsigned across = band == last_band ? last_height.quotient(at) : at >> height_log2;
    const unsigned passed = band == last_band ? across * last_height.value : across << height_log2;
    return {(band << height_log2) + at - passed, across};
  }

private:
  unsigned height_log2, last_band;
  Divisor per_band, last_height;
};
