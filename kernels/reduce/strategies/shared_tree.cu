// The classic tree. One thread that adds every element takes n steps; here each thread adds a few, and a
// block then halves its values in shared memory until one is left, in log2(THREADS) steps.
#include "common/block_reduce.cuh"
#include "reduce/two_pass.cuh"

namespace {

struct SharedTree {
  static constexpr int THREADS = 256;

  template <class T> __device__ static T sum(T value) {
    __shared__ T tree[THREADS];
    return block_tree_sum<THREADS>(value, tree);
  }
};

} // namespace

extern "C" const reduce_strategy reduce_strategy_shared_tree = {
    .name = "shared_tree",
    .idea = "halving in shared memory, then a second pass over the blocks' sums",
    .rung = 100,
    .run = reduce_in_two_passes<SharedTree>,
};
