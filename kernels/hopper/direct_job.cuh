// The host's side of the strategies whose TMA reads the caller's operands. An operand that TMA or wgmma
// cannot take as it lies is first copied to the workspace.
#pragma once

#include "common/kept.h"
#include "hopper/boxes.cuh"
#include "hopper/direct_cost.h"
#include "hopper/pack.cuh"

namespace hopper {

// Writes each line as an aligned row.
template <class T> struct RowPacker {
  T *data;
  int rows;
  int64_t ld;

  __host__ __device__ int lines() const { return rows; }

  __device__ void write(const Slices<T> &slices, int block) const {
#pragma unroll
    for (int i = 0; i < SLICES * RUNS; i++) {
      const Slice<T> &slice = slices[i / RUNS];
      if (const int k = block * PACK_DEPTH + slice.k_of(i % RUNS); slice.line < rows && k < ld)
        *reinterpret_cast<Vector<T, RUN> *>(data + slice.line * ld + k) = slice.runs[i % RUNS];
    }
  }
};

template <class T> using RowCopy = PackJob<T, RowPacker<T>>;

// Points `operand` at `room` if TMA needs a copy there: because its rows are not aligned, or to make it
// K-major.
template <class T> RowCopy<T> copy_if_needed(Operand<T> &operand, bool make_k_major, char *room) {
  const bool transposes = make_k_major && !operand.k_major, k_major = operand.k_major || make_k_major;
  const Operand<T> rows =
      k_major ? operand : Operand<T>{operand.data, operand.depth, operand.lines, operand.ld, true};
  if (!transposes && gemmlab_fits_tensor_map(operand.ld, sizeof(T)) && is_aligned(operand.data, 16))
    return {rows, {}};
  const RowPacker<T> packer = {reinterpret_cast<T *>(room), static_cast<int>(rows.lines),
                               round_up(rows.depth, PACK_DEPTH)};
  // Whole boxes load faster, and the padding is zeros.
  operand = k_major ? Operand<T>{packer.data, rows.lines, packer.ld, packer.ld, true}
                    : Operand<T>{packer.data, packer.ld, rows.lines, packer.ld, false};
  return {rows, packer};
}

// The workspace ends with room for copies of A, B and block scales, since only `run` learns whether the
// pointers are aligned.
inline size_t room_for_copies(const gemmlab_problem &problem) {
  return gemmlab_copy_bytes(&problem, problem.m) + gemmlab_copy_bytes(&problem, problem.n) +
         gemmlab_scale_copy_bytes(&problem);
}

inline gemmlab_status plan_direct(gemmlab_job *job, const gemmlab_schedule &schedule, size_t partial_bytes) {
  job->workspace_bytes =
      round_up(static_cast<int64_t>(partial_bytes), GROUP_BYTES) + room_for_copies(job->problem);
  return keep(job, schedule);
}

// Fills in the operands, the ring and the tile of `arguments`, and enqueues the copies if there are any. The
// consumers get `scratch_bytes`.
template <class T>
gemmlab_status prepare_boxes(const gemmlab_job &job, const gemmlab_operands &operands, int scratch_bytes,
                             BoxArguments &arguments, bool &copied, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  const Tile tile = schedule.tile;
  const bool swapped = arguments.transposed = schedule.transposed;
  char *room = static_cast<char *>(job.workspace) + job.workspace_bytes - room_for_copies(problem);
  Operand<T> a = operand_a<T>(problem, operands), b = operand_b<T>(problem, operands);
  const RowCopy<T> copy_a = copy_if_needed(a, gemmlab_transposes_a(&problem), room);
  const RowCopy<T> copy_b =
      copy_if_needed(b, gemmlab_transposes_b(&problem), room + gemmlab_copy_bytes(&problem, problem.m));
  copied = copy_a.blocks() + copy_b.blocks() > 0;
  const bool streams_b = b.k_major && gemmlab_streams_weights(&problem) &&
                         gemmlab_is_long_stream(gemmlab_copy_bytes(&problem, problem.n), &job.card);
  auto &[left, right] = arguments.boxes;
  GEMMLAB_TRY(describe_boxes(problem.type, swapped ? b : a, {tile.bm, tile.cluster_n, tile.cluster_m},
                             swapped && streams_b, left, arguments.maps[0]));
  GEMMLAB_TRY(describe_boxes(problem.type, swapped ? a : b, {tile.bn, tile.cluster_m, 1},
                             !swapped && streams_b, right, arguments.maps[1]));
  right.offset = left.room;
  right.prefetch_mask = swapped && problem.m <= tile.bn ? 7 : 0; // all tiles read the same A
  const int stride = left.room + right.room, height = round_up(tile.bm, WARPGROUP_ROWS);
  const int overhang =
      std::max(height * ROW_BYTES, left.room + tile.bn * ROW_BYTES) - stride; // that wgmma may read
  arguments.ring = {tile.stages, stride, tile.cluster_m, tile.cluster_n, std::max(overhang, scratch_bytes)};
  arguments.height = tile.bm;
  arguments.width = tile.bn;
  return launch_pack(copy_a, copy_b, job.card, stream);
}

// Stream-K has a slot for each cluster and each streamed tile: first all the counters, then the partial sums.
inline size_t stream_warps(const gemmlab_schedule &schedule) {
  const Tile tile = schedule.tile;
  const size_t slots = schedule.stream.tiles > 0 ? schedule.clusters + schedule.stream.tiles : 0;
  return slots * tile.cluster_m * tile.cluster_n * tile.bm / WARP_ROWS;
}

inline size_t counter_bytes(const gemmlab_schedule &schedule) {
  return round_up(static_cast<int64_t>(stream_warps(schedule) * sizeof(int)), GROUP_BYTES);
}

inline size_t stream_bytes(const gemmlab_schedule &schedule) {
  return counter_bytes(schedule) + stream_warps(schedule) * WARP_ROWS * schedule.tile.bn * sizeof(float);
}

// The persistent kernels of `wgmma`, on prepared boxes.
template <class Scheme>
gemmlab_status launch_direct(const gemmlab_job &job, const gemmlab_operands &operands,
                             typename Scheme::Arguments &arguments, bool copied, cudaStream_t stream) {
  const auto &schedule = kept<gemmlab_schedule>(job);
  char *room = static_cast<char *>(job.workspace);
  arguments.stream = {reinterpret_cast<int *>(room), room + counter_bytes(schedule)};
  arguments.ring = Ring<Scheme>::fitted(arguments.ring, job.card, schedule.blocks_per_sm);
  constexpr int LEAD_STEPS = 3; // about what a store takes
  arguments.lead_steps =
      job.problem.type == GEMMLAB_E4M3 ? 0 : std::min(LEAD_STEPS, arguments.ring.stages - 1);
  return launch_pipeline<Scheme>(job, operands, schedule, arguments, copied, stream);
}

// wgmma_8_bits.cu
gemmlab_status run_8_bits(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream);

} // namespace hopper
