// One tile of C by multiply-adds alone: the main loop of async_pipeline, and what the split kernels fall back
// on for a tile that their guard rejects.
#pragma once

#include "common/fma_stage.cuh"
#include "common/output.cuh"

// A block computes BM x BN sums, and a thread TM x TN of them. A stage holds BK values of K. A tile too small
// to occupy enough warps is computed SLICES times over, by groups of warps that each take a slice of a stage.
struct FmaShape {
  int bm, bn, bk, tm, tn, stages, slices = 1;

  constexpr __host__ __device__ int threads() const { return bm / tm * (bn / tn) * slices; }

  // The stages, in any layout; or the sums on their way out, which use the same memory.
  constexpr __host__ __device__ size_t shared_bytes(size_t sum_bytes) const {
    const size_t pad = 16 / sum_bytes, lines = bm + bn;
    const size_t staged = stages * (lines * bk + pad * (lines + 2 * bk)), sums = slices * bm * (bn + pad);
    return sum_bytes * (staged > sums ? staged : sums);
  }
};

template <class T, FmaShape SHAPE, Copy COPY_A, Copy COPY_B> class FmaPipeline {
  using Sum = SumOf<T>;
  static constexpr int BM = SHAPE.bm, BN = SHAPE.bn, BK = SHAPE.bk, TM = SHAPE.tm, TN = SHAPE.tn;
  static constexpr int STAGES = SHAPE.stages, SLICES = SHAPE.slices, THREADS = SHAPE.threads();
  static constexpr int LANES_M = TN > TM || BN < 8 * TN ? 8 : 4, LANES_N = 32 / LANES_M;
  static constexpr int WARPS_M = BM / (LANES_M * TM), WARPS_N = BN / (LANES_N * TN), STEPS = BK / SLICES;
  using LayoutA = StageLayout<T, BM, BK, COPY_A>;
  using LayoutB = StageLayout<T, BN, BK, COPY_B>;
  using FragmentsA = Fragments<LayoutA, TM, LANES_M>;
  using FragmentsB = Fragments<LayoutB, TN, LANES_N>;
  static constexpr int STAGE_SIZE = LayoutA::SIZE + LayoutB::SIZE;
  static_assert(WARPS_M * WARPS_N * SLICES * 32 == THREADS && STAGES >= 2);
  static_assert(STEPS % FragmentsA::PERIOD == 0 && STEPS % FragmentsB::PERIOD == 0);

public:
  __device__ FmaPipeline(const Operand<T> &a, const Operand<T> &b, int64_t first_row, int64_t first_column,
                         int64_t first_k, Sum *shared)
      : shared(shared), copier_a(a, first_row, first_k), copier_b(b, first_column, first_k),
        from_a(warp() / WARPS_N % WARPS_M, lane_of<LANES_M>(), slice() * STEPS),
        from_b(warp() % WARPS_N, lane_of<LANES_N>(), slice() * STEPS) {}

  // Adds up `depth` products for each sum. A partial stage is taken first, so that the loop needs no test of
  // k.
  __device__ void multiply(int64_t depth) {
    const int64_t stages = ceil_div(depth, BK);
    copier_a.copy_partial(stage_a(0), stages - 1, static_cast<int>(depth - (stages - 1) * BK));
    copier_b.copy_partial(stage_b(0), stages - 1, static_cast<int>(depth - (stages - 1) * BK));
    ptx::cp_async_commit();
#pragma unroll 1
    for (int stage = 1; stage < STAGES - 1; stage++) {
      copier_a.copy_next(stage_a(stage * STAGE_SIZE), stage < stages);
      copier_b.copy_next(stage_b(stage * STAGE_SIZE), stage < stages);
      ptx::cp_async_commit();
    }
    wait_for_oldest_stage();
    read(0, 0);

    int reading = 0, writing = (STAGES - 1) * STAGE_SIZE;
#pragma unroll 1
    for (int64_t left = stages; left > 0; left--) {
#pragma unroll
      for (int k = 0; k < STEPS - 1; k++) {
        read(reading, k + 1);
        if (k == 0)
          copier_a.copy_next(stage_a(writing), left >= STAGES);
        if (k == STEPS / 2 - 1)
          copier_b.copy_next(stage_b(writing), left >= STAGES);
        add_products(k);
      }
      // The last step's values are in registers, so its products hide the first read of the next stage.
      ptx::cp_async_commit();
      wait_for_oldest_stage();
      writing = reading;
      reading = reading == (STAGES - 1) * STAGE_SIZE ? 0 : reading + STAGE_SIZE;
      read(reading, 0);
      add_products(STEPS - 1);
    }
  }

  // The sums leave through shared memory, which adds the slices and lets a warp write whole rows.
  __device__ void store(const Output<T> &output, int64_t first_row, int64_t first_column) const {
    constexpr int PITCH = BN + LayoutB::VECTOR;
    ptx::cp_async_wait<0>();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
      for (int j = 0; j < TN; j++)
        shared[(slice() * BM + from_a.line(i)) * PITCH + from_b.line(j)] = sums[i][j];
    __syncthreads();
    if constexpr (SLICES > 1)
      add_slices<PITCH>();
    output.template store_tile<BM, BN, PITCH, THREADS>(shared, first_row, first_column, threadIdx.x);
  }

private:
  __device__ static int warp() { return threadIdx.x / 32; }
  __device__ static int slice() { return SLICES > 1 ? warp() / (WARPS_M * WARPS_N) : 0; }

  // A lane's place along the side of the warp that has LANES lanes. Shared memory serves a 16-byte read twice
  // as fast when lanes i and i ^ 1, or i and i ^ 2, read the same address, so each side gets one of those
  // bits.
  template <int LANES> __device__ static int lane_of() {
    return LANES == 8 ? threadIdx.x / 2 % 8 : threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2;
  }

  __device__ Sum *stage_a(int offset) const { return shared + offset; }
  __device__ Sum *stage_b(int offset) const { return shared + offset + LayoutA::SIZE; }

  __device__ static void wait_for_oldest_stage() {
    ptx::cp_async_wait<STAGES - 2>();
    __syncthreads();
  }

  __device__ void read(int offset, int k) {
    from_a.read(stage_a(offset), k);
    from_b.read(stage_b(offset), k);
  }

  // Back and forth, so that each multiply-add shares a factor with the one before, in the operand cache.
  __device__ void add_products(int k) {
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
      for (int step = 0; step < TN; step++) {
        const int j = i % 2 ? TN - 1 - step : step;
        sums[i][j] += from_a.at(i, k) * from_b.at(j, k);
      }
  }

  template <int PITCH> __device__ void add_slices() const {
    constexpr int N = LayoutB::VECTOR, PER_ROW = BN / N;
    for (int at = threadIdx.x; at < BM * PER_ROW; at += THREADS) {
      auto *first = reinterpret_cast<Vector<Sum, N> *>(shared + at / PER_ROW * PITCH) + at % PER_ROW;
      Vector<Sum, N> total = *first;
#pragma unroll
      for (int other = 1; other < SLICES; other++) {
        const Vector<Sum, N> part = first[other * BM * PITCH / N];
#pragma unroll
        for (int i = 0; i < N; i++)
          total[i] += part[i];
      }
      *first = total;
    }
    __syncthreads();
  }

  Sum *shared;
  StageCopier<LayoutA, THREADS> copier_a;
  StageCopier<LayoutB, THREADS> copier_b;
  FragmentsA from_a;
  FragmentsB from_b;
  Sum sums[TM][TN] = {};
};

template <int BM, int BN, int THREADS>
constexpr FmaShape FMA_TILE_SHAPE = {
    .bm = BM, .bn = BN, .bk = 16, .tm = 8, .tn = 8, .stages = 4, .slices = THREADS * 64 / (BM * BN)};

template <int BM, int BN, int THREADS>
constexpr size_t FMA_TILE_SHARED_BYTES = FMA_TILE_SHAPE<BM, BN, THREADS>.shared_bytes(sizeof(float));

// Sums k_begin <= k < k_end, which is not empty, for the tile at (first_row, first_column), and stores it.
// All THREADS threads of the block call it, with FMA_TILE_SHARED_BYTES of shared memory aligned to 16 bytes.
// It begins and ends with a barrier, so that memory may be in other use right before and after.
template <int BM, int BN, int THREADS>
__device__ void fma_tile(const Operand<float> &a, const Operand<float> &b, const Output<float> &output,
                         int64_t first_row, int64_t first_column, int64_t k_begin, int64_t k_end,
                         void *shared) {
  FmaPipeline<float, FMA_TILE_SHAPE<BM, BN, THREADS>, Copy::ELEMENTS, Copy::ELEMENTS> pipeline(
      a, b, first_row, first_column, k_begin, static_cast<float *>(shared));
  __syncthreads();
  pipeline.multiply(k_end - k_begin);
  pipeline.store(output, first_row, first_column);
  __syncthreads();
}
