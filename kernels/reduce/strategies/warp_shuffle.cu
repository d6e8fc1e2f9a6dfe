// shared_tree pays a barrier and a trip through shared memory for each halving. Here the lanes of a warp read
// each other's registers, so a block needs one barrier, and shared memory for one value a warp.
#include "common/block_reduce.cuh"
#include "reduce/two_pass.cuh"

namespace {

struct WarpShuffle {
  static constexpr int THREADS = 256;

  template <class T> __device__ static T sum(T value) {
    __shared__ T per_warp[THREADS / WARP_SIZE];
    return block_sum<THREADS>(value, per_warp);
  }
};

} // namespace

extern "C" const reduce_strategy reduce_strategy_warp_shuffle = {
    .name = "warp_shuffle",
    .idea = "halving between registers by shuffles, with one barrier a block",
    .rung = 110,
    .run = reduce_in_two_passes<WarpShuffle>,
};
