// The first kernel that most people write: C's triple loop over `T **` matrices, with the two outer loops
// turned into threads. It keeps the classic faults, so that their cost shows. Each value takes two dependent
// loads, a block of 10x10 threads leaves most of its fourth warp idle, and with the row on threadIdx.x the
// threads of a warp read ten different rows of A at once.
#include "fma/tile_grid.cuh"

#include <cstdlib>

namespace {

constexpr int SIDE = 10, FILL_THREADS = 256;

template <class T>
__global__ void pointer_naive(const T *const *a, bool trans_a, const T *const *b, bool trans_b, T *const *c,
                              int64_t depth, Output<T> output) {
  const Corner corner = tile_corner<SIDE, SIDE>(output.n);
  const int64_t row = corner.row + threadIdx.x, column = corner.column + threadIdx.y;
  if (row >= output.m || column >= output.n)
    return;
  AccumulatorOf<T> sum = 0;
  for (int64_t k = 0; k < depth; k++)
    sum += AccumulatorOf<T>(trans_a ? a[k][row] : a[row][k]) *
           AccumulatorOf<T>(trans_b ? b[column][k] : b[k][column]);
  output.c = c[row];
  output.store(0, column, sum);
}

template <class T> __global__ void fill_table(const T **table, const T *matrix, int64_t rows, int64_t ld) {
  const int64_t row = int64_t{blockIdx.x} * FILL_THREADS + threadIdx.x;
  if (row < rows)
    table[row] = matrix + row * ld;
}

// The tables stand for the caller's own layout, so they are kept from call to call. But a graph may be
// replayed at any later time, or never: once one reads the kept tables they must not change, and none can be
// trusted to fill them. Calls that they do not serve fill a spare set, each time.
struct KeptTables {
  const void *a, *b, *c;
  bool read_by_graph;
};

struct TableChoice {
  bool spare, fill;
};

TableChoice choose_tables(KeptTables &kept, const gemmlab_operands &operands, bool capturing) {
  if (kept.a == operands.a && kept.b == operands.b && kept.c == operands.c) {
    kept.read_by_graph |= capturing;
    return {.spare = false, .fill = false};
  }
  if (capturing || kept.read_by_graph)
    return {.spare = true, .fill = true};
  kept = {operands.a, operands.b, operands.c, false};
  return {.spare = false, .fill = true};
}

int64_t rows_of_a(const gemmlab_problem &problem) { return problem.trans_a ? problem.k : problem.m; }
int64_t rows_of_b(const gemmlab_problem &problem) { return problem.trans_b ? problem.n : problem.k; }
int64_t all_rows(const gemmlab_problem &problem) {
  return rows_of_a(problem) + rows_of_b(problem) + problem.m;
}

template <class T>
gemmlab_status multiply(const gemmlab_job &job, const gemmlab_operands &operands, TableChoice tables,
                        cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  T **a = static_cast<T **>(job.workspace) + (tables.spare ? all_rows(problem) : 0);
  T **b = a + rows_of_a(problem), **c = b + rows_of_b(problem);
  const auto fill = [&](T **table, const void *matrix, int64_t rows, int64_t ld) {
    const Launch shape = {.grid = static_cast<unsigned>(ceil_div(rows, FILL_THREADS)), .block = FILL_THREADS};
    return launch(fill_table<T>, shape, job.card, stream, const_cast<const T **>(table),
                  static_cast<const T *>(matrix), rows, ld);
  };
  if (tables.fill) {
    GEMMLAB_TRY(fill(a, operands.a, rows_of_a(problem), problem.lda));
    GEMMLAB_TRY(fill(b, operands.b, rows_of_b(problem), problem.ldb));
    GEMMLAB_TRY(fill(c, operands.c, problem.m, problem.ldc));
  }
  const Launch shape = {.grid = tile_count(problem, SIDE, SIDE), .block = {SIDE, SIDE}};
  return launch(pointer_naive<T>, shape, job.card, stream, a, problem.trans_a, b, problem.trans_b, c,
                problem.k, output_of<T>(job, operands));
}

gemmlab_status plan(gemmlab_job *job) {
  job->workspace_bytes = 2 * all_rows(job->problem) * sizeof(void *);
  job->state = calloc(1, sizeof(KeptTables));
  return job->state ? GEMMLAB_OK : gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a plan");
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  cudaStreamCaptureStatus capture;
  GEMMLAB_TRY_CUDA(cudaStreamIsCapturing(stream, &capture));
  KeptTables &kept = *static_cast<KeptTables *>(job->state), after = kept;
  const TableChoice tables = choose_tables(after, *operands, capture != cudaStreamCaptureStatusNone);
  GEMMLAB_TRY(with_element(job->problem.type, [&](auto element) {
    return multiply<decltype(element)>(*job, *operands, tables, stream);
  }));
  kept = after;
  return GEMMLAB_OK;
}

void release(gemmlab_job *job) { free(job->state); }

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_pointer_naive = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "pointer_naive",
    .idea = "one thread per output, through tables of row pointers",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_F16 | TYPE_BF16,
    .rung = 100,
    .plan = plan,
    .run = run,
    .release = release,
};
