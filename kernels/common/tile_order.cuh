// Which block takes which tile. Blocks go down a band of rows before they go across, so that those that run
// together share lines in L2.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace mma {

// Divides numbers below 2^31 by a multiplication. A division would cost a short kernel time, and its result
// could not stay in the registers that a warp shares.
struct Divisor {
  unsigned value, shift, multiplier;

  explicit Divisor(unsigned divisor)
      : value(divisor), shift(31 + std::bit_width(divisor - 1)),
        multiplier(static_cast<unsigned>((uint64_t{1} << shift) / divisor + 1)) {}

  __device__ unsigned quotient(unsigned dividend) const { return uint64_t{dividend} * multiplier >> shift; }
};

class TileOrder {
  static constexpr unsigned BAND = 8;

public:
  struct Place {
    unsigned down, across;
  };

  // For fewer than 2^31 tiles.
  TileOrder(unsigned down, unsigned across)
      : last_band((down - 1) / BAND), per_band(std::min(down, unsigned{BAND}) * across),
        last_height(down - last_band * BAND) {}

  __device__ Place place(unsigned block) const {
    const unsigned band = per_band.quotient(block), at = block - band * per_band.value;
    const unsigned across = band == last_band ? last_height.quotient(at) : at / BAND;
    return {band * BAND + at - across * (band == last_band ? last_height.value : BAND), across};
  }

private:
  unsigned last_band;
  Divisor per_band, last_height;
};

} // namespace mma
