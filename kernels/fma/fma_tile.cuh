// One tile of C by multiply-adds alone: the main loop of async_pipeline, and what split_tf32 falls back
// on for a tile that their guard rejects.
#pragma once

#include "common/warp_layout.cuh"
#include "fma/fma_output.cuh"

// A block computes bm x bn accumulators, and a thread tm x tn of them. A stage holds bk values of K. A tile
// too small to occupy enough warps has several groups of them, and each sums its own slice of every stage.
struct FmaShape {
  int bm, bn, bk, tm, tn, stages, slices = 1;

  constexpr __host__ __device__ int threads() const { return bm / tm * (bn / tn) * slices; }

  // The stages, or the accumulators on their way out, which use the same memory.
  constexpr __host__ __device__ size_t shared_bytes(size_t sum_bytes) const {
    const size_t pad = 16 / sum_bytes;
    const size_t staged = (bm + bn + 2 * pad) * bk * stages, sums = (bn + pad) * bm * slices;
    return sum_bytes * (staged > sums ? staged : sums);
  }
};

template <class T, FmaShape SHAPE, Copy COPY_A, Copy COPY_B> class FmaPipeline {
  using Acc = AccumulatorOf<T>;
  static constexpr int BM = SHAPE.bm, BN = SHAPE.bn, BK = SHAPE.bk, TM = SHAPE.tm, TN = SHAPE.tn;
  static constexpr int STAGES = SHAPE.stages, SLICES = SHAPE.slices, THREADS = SHAPE.threads();
  static constexpr int N = PER_VECTOR<Acc>, STEPS = BK / SLICES;
  static constexpr int SIZE_A = BK * PADDED<Acc, BM>, SIZE_B = BK * PADDED<Acc, BN>;
  static constexpr int STAGE_BYTES = (SIZE_A + SIZE_B) * sizeof(Acc);
  static constexpr int LANES_M = (TN > TM && BM >= 8 * TM) || BN < 8 * TN ? 8 : 4, LANES_N = 32 / LANES_M;
  // Copies queue with the reads of shared memory, and a burst would hold those up. So they are spread over
  // the stage, as finely as its length repays the few instructions that each group costs.
  static constexpr int COPY_GAP = STEPS <= 8 && STEPS * TM * TN >= 512 ? 1 : 4;
  static constexpr int COPY_PARTS = ceil_div(STEPS - 1, COPY_GAP);
  using FragmentsA = Fragments<Acc, BM, TM, LANES_M>;
  using FragmentsB = Fragments<Acc, BN, TN, LANES_N>;
  static_assert(STEPS % 2 == 0 && STAGES >= 2);

public:
  static constexpr int PITCH = PADDED<Acc, BN>;

  __device__ FmaPipeline(const Operand<T> &a, const Operand<T> &b, int64_t first_row, int64_t first_column,
                         int64_t first_k, Acc *shared)
      : tile{shared}, copier_a(a, first_row, first_k, shared),
        copier_b(b, first_column, first_k, shared + SIZE_A),
        from_a(warp() / FragmentsB::WARPS % FragmentsA::WARPS, lane_along<LANES_M>(), slice() * STEPS,
               shared),
        from_b(warp() % FragmentsB::WARPS, lane_along<LANES_N>(), slice() * STEPS, shared + SIZE_A) {}

  // Adds up `depth` products for each sum: at least one, in fewer than 2^31 stages.
  __device__ void multiply(int64_t depth) {
    int left = static_cast<int>(ceil_div(depth, BK));
    start_copies(left, static_cast<int>((depth - 1) % BK) + 1);
    wait_for_oldest_stage();
    read(0, 0);

    int reading = 0, writing = (STAGES - 1) * STAGE_BYTES;
#pragma unroll 1
    do {
#pragma unroll
      for (int k = 0; k < STEPS - 1; k++) {
        read(reading, k + 1);
        if (k % COPY_GAP == 0) {
          copier_a.copy_next(writing, left >= STAGES, k / COPY_GAP, COPY_PARTS);
          copier_b.copy_next(writing, left >= STAGES, k / COPY_GAP, COPY_PARTS);
        }
        add_products(k);
      }
      // The last step's values are in registers, so its products hide the first read of the next stage.
      ptx::cp_async_commit();
      wait_for_oldest_stage();
      writing = reading;
      reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
      read(reading, 0);
      add_products(STEPS - 1);
    } while (--left > 0);
  }

  __device__ void store(const Output<T> &output, int64_t first_row, int64_t first_column) const {
    put_accumulators();
    tile.store(output, first_row, first_column);
  }

  // In place of `store`: leaves the accumulators at shared[row * PITCH + column], and ends with a barrier.
  __device__ void collect() const {
    put_accumulators();
    tile.add_slices();
  }

private:
  __device__ static int warp() { return threadIdx.x / 32; }
  __device__ static int slice() { return SLICES > 1 ? threadIdx.x / (THREADS / SLICES) : 0; }

  // The first stage is the partial one, so the main loop needs no test of k. K keeps its order: were its tail
  // taken first, one large last term would round away the low bits of all the others.
  __device__ void start_copies(int stages, int first_depth) {
    copier_a.copy_partial(first_depth);
    copier_b.copy_partial(first_depth);
    ptx::cp_async_commit();
#pragma unroll 1
    for (int stage = 1; stage < STAGES - 1; stage++) {
      copier_a.copy_next(stage * STAGE_BYTES, stage < stages);
      copier_b.copy_next(stage * STAGE_BYTES, stage < stages);
      ptx::cp_async_commit();
    }
  }

  __device__ static void wait_for_oldest_stage() {
    ptx::cp_async_wait<STAGES - 2>();
    __syncthreads();
  }

  __device__ void read(int offset, int k) {
    from_a.read(offset, k);
    from_b.read(offset, k);
  }

  // Back and forth, so that each multiply-add shares a factor with the one before, in the operand cache.
  __device__ void add_products(int k) {
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
      for (int step = 0; step < TN; step++) {
        const int j = i % 2 ? TN - 1 - step : step;
        acc[i][j] += from_a.at(i, k) * from_b.at(j, k);
      }
  }

  __device__ void put_accumulators() const {
    ptx::cp_async_wait<0>();
    __syncthreads();
    // Adding zero moves a sum to another register. Were the accumulators themselves stored as vectors, each
    // would be tied to the register bank of its factor from B, and the two would collide in the main loop.
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
      for (int j = 0; j < TN; j += N) {
        Vector<Acc, N> moved;
#pragma unroll
        for (int at = 0; at < N; at++)
          moved[at] = acc[i][j + at] + Acc{0};
        tile.template at<N>(slice(), from_a.line(i), from_b.line(j)) = moved;
      }
    __syncthreads();
  }

  AccumulatorTile<T, BM, BN, SLICES, THREADS> tile;
  StageCopier<T, BM, BK, THREADS, COPY_A> copier_a;
  StageCopier<T, BN, BK, THREADS, COPY_B> copier_b;
  FragmentsA from_a;
  FragmentsB from_b;
  Acc acc[TM][TN] = {};
};
