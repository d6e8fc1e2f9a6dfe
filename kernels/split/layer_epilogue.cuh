// A bias and an activation, applied to f32 accumulators where they lie, so that the plain store can follow.
// The bias waits in the warp's staging buffer, which is free until then.
#pragma once

#include "hopper/epilogue.cuh"
#include "ptx/cp_async.cuh"

namespace hopper {

// One warp's, for a tile of BN columns.
template <int BN> struct LayerEpilogue {
  const Output<float> &output;
  char *staging;

  // Before the main loop, which hides the wait.
  __device__ void fetch_bias(int first_column) const {
    if (!applies())
      return;
    const float *bias = output.epilogue.aux;
    ptx::cp_async_wait<0>(); // for the bias of a tile that was not stored
#pragma unroll
    for (int i = 0; i < BN; i += WARP_SIZE) {
      const int column = first_column + i + lane();
      const bool exists = bias && column < output.n;
      ptx::cp_async_or_zero<sizeof(float)>(biases() + i + lane(), exists ? bias + column : output.c, exists);
    }
    ptx::cp_async_commit();
  }

  // As store_warp_tile.
  __device__ void store(float (&acc)[BN / 2], Corner corner, int width = BN) const {
    Output<float> rest = output;
    if (applies()) {
      apply(acc);
      rest.epilogue.alpha = 1;
      rest.epilogue.fused = false;
    }
    store_warp_tile(acc, rest, corner, staging, width);
  }

private:
  // What needs a value of its own for each element is left to store_warp_tile.
  __device__ bool applies() const {
    const Epilogue<float> &epilogue = output.epilogue;
    return epilogue.fused && !epilogue.activation.backward && epilogue.beta == 0 && !output.partials;
  }

  __device__ float *biases() const { return reinterpret_cast<float *>(staging); }

  __device__ void apply(float (&acc)[BN / 2]) const {
    const Epilogue<float> &epilogue = output.epilogue;
    ptx::cp_async_wait<0>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < BN / 2; i += 4) {
      const auto pair = *reinterpret_cast<const Vector<float, 2> *>(biases() + acc_column(i));
#pragma unroll
      for (int j = 0; j < 4; j++)
        acc[i + j] = fmaf(epilogue.alpha, acc[i + j], pair[j % 2]);
    }
    __syncwarp();
    if (epilogue.activation.function == GEMMLAB_RELU) {
#pragma unroll
      for (float &z : acc)
        z = activate(GEMMLAB_RELU, z);
    } else if (epilogue.activation.function != GEMMLAB_LINEAR) {
#pragma unroll
      for (float &z : acc)
        z = epilogue.activation.gate(z);
    }
  }
};

} // namespace hopper
