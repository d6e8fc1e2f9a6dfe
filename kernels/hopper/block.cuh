// The threads and the shared memory of a block that uses wgmma.
#pragma once

#include "common/block_reduce.cuh"
#include "common/launch.cuh"
#include "hopper/scheduler.cuh"
#include "ptx/shared_address.cuh"

namespace hopper {

constexpr int WARPGROUP = 128, WARPGROUP_ROWS = 64, WARP_ROWS = 16, WARPGROUP_WARPS = 4;
// TMA and wgmma agree on a swizzle: in each group of eight rows, 16-byte unit u of row r lies at u ^ r.
constexpr int ROW_BYTES = 128, GROUP_ROWS = 8, GROUP_BYTES = GROUP_ROWS * ROW_BYTES;
constexpr int INSTRUCTION_BYTES = 32; // of K

template <Tile TILE> constexpr int CONSUMERS = TILE.bm / WARPGROUP_ROWS * WARPGROUP;
// A flexible tile has a producer for each operand: one thread could not keep up with the smaller tiles.
template <Tile TILE> constexpr int PRODUCERS = FLEXIBLE<TILE> ? 2 : 1;
// The biggest tiles need more than an even share of the registers, and only whole warpgroups can trade them.
template <Tile TILE>
constexpr bool TRADES_REGISTERS = (TILE.bm > WARPGROUP_ROWS && TILE.bn >= (FLEXIBLE<TILE> ? 192 : 64));
template <Tile TILE>
constexpr int THREADS = CONSUMERS<TILE> + (TRADES_REGISTERS<TILE> ? WARPGROUP : PRODUCERS<TILE> * WARP_SIZE);

// The consumers get what the producers' warpgroup gives up of the block's registers, in units of 8 a thread.
template <Tile TILE> constexpr int PRODUCER_REGISTERS = !FLEXIBLE<TILE> ? 24 : TILE.bm == 128 ? 40 : 32;
template <Tile TILE>
constexpr int CONSUMER_REGISTERS =
    ((64 << 10) / THREADS<TILE> / 8 * 8 * THREADS<TILE> - PRODUCER_REGISTERS<TILE> * WARPGROUP) /
    CONSUMERS<TILE> / 8 * 8;

__device__ inline int lane() { return threadIdx.x % WARP_SIZE; }

// The whole warp must call it.
__device__ inline int warp() { return warp_uniform(static_cast<int>(threadIdx.x / WARP_SIZE)); }

// A named barrier for this warpgroup alone. The first four are for several.
__device__ inline int own_warpgroup_barrier() { return 4 + warp() / WARPGROUP_WARPS; }

template <class T> __device__ T *in_shared(uint32_t address) {
  char *first = dynamic_shared<char>();
  return reinterpret_cast<T *>(first + (address - ptx::shared_address(first)));
}

// The first address of shared memory where a swizzled group can start.
__device__ inline uint32_t first_group() {
  return (ptx::shared_address(dynamic_shared<char>()) + GROUP_BYTES - 1) & ~(GROUP_BYTES - 1U);
}

} // namespace hopper
