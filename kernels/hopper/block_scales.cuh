// Block scales change with every step, so TMA brings them with the operands. They lie behind those in the
// stage: one for each row of A, and four steps' for each of the two blocks of B that a tile can touch.
#pragma once

#include "hopper/direct_job.cuh"
#include "hopper/scaled_output.cuh"

namespace hopper {

static_assert(GEMMLAB_SCALE_BLOCK == ROW_BYTES, "a step is one block of K");

struct StageScales {
  static constexpr int MOST_ROWS = 128, BLOCKS = 2, STEPS = 4;
  float of_a[MOST_ROWS], of_b[BLOCKS][STEPS];
};

struct ScaledArguments : BoxArguments {
  ScaledOutput output;
  CUtensorMap scale_maps[2]; // of A and of B
  int scale_bytes[2];        // of their boxes; 0 without block scales
  int scale_offset;          // in a stage
};

// Copies scales that TMA cannot read where they lie.
inline gemmlab_status align_scales(const float *&scales, int64_t count, float *room, cudaStream_t stream) {
  if (is_aligned(scales, 16))
    return GEMMLAB_OK;
  GEMMLAB_TRY_CUDA(cudaMemcpyAsync(room, scales, count * sizeof *scales, cudaMemcpyDeviceToDevice, stream));
  scales = room;
  return GEMMLAB_OK;
}

// After prepare_boxes. A tile has `rows` of A.
inline gemmlab_status prepare_block_scales(const gemmlab_job &job, const gemmlab_operands &operands, int rows,
                                           ScaledArguments &arguments, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  if (problem.scaling != GEMMLAB_SCALING_BLOCK)
    return GEMMLAB_OK;
  auto [of_a, a] = scales_of_a(problem, operands);
  auto [of_b, b] = scales_of_b(problem, operands);
  float *room = reinterpret_cast<float *>(static_cast<char *>(job.workspace) + job.workspace_bytes -
                                          gemmlab_scale_copy_bytes(&problem));
  GEMMLAB_TRY(align_scales(of_a, a.count, room, stream));
  GEMMLAB_TRY(align_scales(of_b, b.count, room + a.count, stream));
  arguments.scale_bytes[0] = rows * sizeof(float);
  arguments.scale_bytes[1] = sizeof StageScales::of_b;
  arguments.scale_offset = arguments.ring.stride;
  arguments.ring.stride += round_up(sizeof(StageScales), GROUP_BYTES);
  const int64_t steps = ceil_div(problem.k, GEMMLAB_SCALE_BLOCK);
  GEMMLAB_TRY(gemmlab_scale_map(&arguments.scale_maps[0], of_a, steps, problem.m, a.k_step, 1,
                                arguments.scale_bytes[0]));
  return gemmlab_scale_map(&arguments.scale_maps[1], of_b, ceil_div(problem.n, GEMMLAB_SCALE_BLOCK), steps,
                           b.line_step, StageScales::BLOCKS, StageScales::STEPS * sizeof(float));
}

// The producers' half of a Scheme for 8-bit inputs. With SWAPPED, operand 0 is B.
template <class T, bool SWAPPED> struct ScaledLoader : BoxLoader<T> {
  using Arguments = ScaledArguments;
  using Boxes = typename BoxLoader<T>::Producer;

  __device__ static void prefetch(const Arguments &arguments) {
    BoxLoader<T>::prefetch(arguments);
    for (int i = 0; i < 2 && arguments.scale_bytes[0] > 0; i++)
      ptx::prefetch_tensor_map(&arguments.scale_maps[i]);
  }

  class ScaledProducer : public Boxes {
  public:
    __device__ ScaledProducer(const Arguments &arguments, int operand, const Work &work)
        : Boxes(arguments, operand, work), arguments(&arguments),
          line(operand == 0 ? work.corner.row : work.corner.column), step(work.first_step) {}

    template <class Fill> __device__ void load(Fill fill) {
      const bool of_b = this->operand != SWAPPED;
      const int scale_bytes = arguments->scale_bytes[of_b];
      const int offset = arguments->scale_offset + (of_b ? offsetof(StageScales, of_b) : 0);
      Boxes::load([&](int bytes, auto load_boxes) {
        fill(bytes + scale_bytes, [&](uint32_t stage, uint32_t barrier) {
          load_boxes(stage, barrier);
          if (scale_bytes > 0)
            ptx::tensor_load(stage + offset, &arguments->scale_maps[of_b],
                             of_b ? line / GEMMLAB_SCALE_BLOCK : step,
                             of_b ? step & -StageScales::STEPS : line, barrier);
        });
        step++;
      });
    }

  private:
    const Arguments *arguments;
    int line, step;
  };

  using Producer = std::conditional_t<std::is_same_v<T, E4m3>, ScaledProducer, Boxes>;
};

} // namespace hopper
