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

// The workspace ends with room for both copies, since only `run` learns whether the pointers are aligned.
inline size_t room_for_copies(const gemmlab_problem &problem) {
  return gemmlab_copy_bytes(&problem, problem.m) + gemmlab_copy_bytes(&problem, problem.n);
}

inline gemmlab_status plan_direct(gemmlab_job *job, const gemmlab_schedule &schedule, size_t partial_bytes) {
  job->workspace_bytes =
      round_up(static_cast<int64_t>(partial_bytes), GROUP_BYTES) + room_for_copies(job->problem);
  return keep(job, schedule);
}

// Fills in the operands, the ring and the tile of `arguments`, and enqueues the copies if there are any.
template <class T>
gemmlab_status prepare_boxes(const gemmlab_job &job, const gemmlab_operands &operands, bool swapped,
                             BoxArguments<T> &arguments, bool &copied, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  const Tile tile = schedule.tile;
  char *room = static_cast<char *>(job.workspace) + job.workspace_bytes - room_for_copies(problem);
  Operand<T> a = operand_a<T>(problem, operands), b = operand_b<T>(problem, operands);
  const RowCopy<T> copy_a = copy_if_needed(a, gemmlab_transposes_a(&problem), room);
  const RowCopy<T> copy_b = copy_if_needed(b, false, room + gemmlab_copy_bytes(&problem, problem.m));
  copied = copy_a.blocks() + copy_b.blocks() > 0;
  auto &[left, right] = arguments.boxes;
  GEMMLAB_TRY(describe_boxes(problem.type, swapped ? b : a, {tile.bm, tile.cluster_n, tile.cluster_m}, left,
                             arguments.maps[0]));
  GEMMLAB_TRY(
      describe_boxes(problem.type, swapped ? a : b, {tile.bn, tile.cluster_m, 1}, right, arguments.maps[1]));
  right.offset = left.room;
  right.prefetch_mask = swapped && problem.m <= tile.bn ? 7 : 0; // all tiles read the same A
  const int stride = left.room + right.room, height = round_up(tile.bm, WARPGROUP_ROWS);
  const int overhang =
      std::max(height * ROW_BYTES, left.room + tile.bn * ROW_BYTES) - stride; // that wgmma may read
  arguments.ring = {tile.stages, stride, tile.cluster_m * tile.cluster_n,
                    std::max(overhang, height / WARP_ROWS * arguments.staging_bytes)};
  arguments.height = tile.bm;
  arguments.width = tile.bn;
  return launch_pack(copy_a, copy_b, job.card, stream);
}

} // namespace hopper
