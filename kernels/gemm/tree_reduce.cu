// The end of product_buffer's side road: make the adds parallel too. One kernel writes every product to
// global memory, and a second adds each output's K products by a tree. The longest chain of adds is now
// short, which keeps the error low, but m * n * k values travel to memory and back.
#include "common/block_reduce.cuh"
#include "fma/tile_grid.cuh"

namespace {

// C is computed in chunks of as many outputs as the buffer has room for.
constexpr size_t MOST_BUFFER_BYTES = size_t{256} << 20;
constexpr int K_LANES = 8, OUTPUTS_PER_BLOCK = 32, K_PER_BLOCK = 2048, TREE_THREADS = 128;

// products[i][k] belongs to output first + i, counted along the rows of C.
template <class T>
__global__ void write_products(Operand<T> a, Operand<T> b, int64_t first, int64_t count,
                               AccumulatorOf<T> *products) {
  const int64_t i = int64_t{blockIdx.x} * OUTPUTS_PER_BLOCK + threadIdx.y;
  if (i >= count)
    return;
  const int64_t row = (first + i) / b.lines, column = (first + i) % b.lines;
  const int64_t first_k = int64_t{blockIdx.y} * K_PER_BLOCK, end_k = min(first_k + K_PER_BLOCK, a.depth);
  for (int64_t k = first_k + threadIdx.x; k < end_k; k += K_LANES)
    products[i * a.depth + k] = AccumulatorOf<T>(a.at(row, k)) * AccumulatorOf<T>(b.at(column, k));
}

// One block for each output. A barrier joins the threads of one block only, so it takes a second launch to
// know that all the products are written.
template <class T>
__global__ void add_products(const AccumulatorOf<T> *products, int64_t depth, int64_t first,
                             Output<T> output) {
  __shared__ AccumulatorOf<T> tree[TREE_THREADS];
  AccumulatorOf<T> leaf = 0;
  for (int64_t k = threadIdx.x; k < depth; k += TREE_THREADS)
    leaf += products[blockIdx.x * depth + k];
  const AccumulatorOf<T> sum = block_tree_sum<TREE_THREADS>(leaf, tree);
  if (threadIdx.x == 0)
    output.store((first + blockIdx.x) / output.n, (first + blockIdx.x) % output.n, sum);
}

size_t bytes_per_output(const gemmlab_problem &problem) {
  return problem.k * std::max(gemmlab_type_size(problem.type), sizeof(float));
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *) {
  return bytes_per_output(*problem) > MOST_BUFFER_BYTES
             ? "the products of one output would not fit its buffer of 256 MiB"
             : nullptr;
}

gemmlab_status plan(gemmlab_job *job) {
  const size_t each = bytes_per_output(job->problem);
  job->workspace_bytes = each * std::min<size_t>(job->problem.m * job->problem.n, MOST_BUFFER_BYTES / each);
  return GEMMLAB_OK;
}

template <class T>
gemmlab_status multiply(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  auto *products = static_cast<AccumulatorOf<T> *>(job.workspace);
  const int64_t outputs = problem.m * problem.n;
  const auto chunk = static_cast<int64_t>(job.workspace_bytes / bytes_per_output(problem));
  for (int64_t first = 0; first < outputs; first += chunk) {
    const int64_t count = std::min(chunk, outputs - first);
    const Launch writers = {.grid =
                                dim3(ceil_div(count, OUTPUTS_PER_BLOCK), ceil_div(problem.k, K_PER_BLOCK)),
                            .block = {K_LANES, OUTPUTS_PER_BLOCK}};
    const Launch adders = {.grid = static_cast<unsigned>(count), .block = TREE_THREADS};
    GEMMLAB_TRY(launch(write_products<T>, writers, job.card, stream, operand_a<T>(problem, operands),
                       operand_b<T>(problem, operands), first, count, products));
    GEMMLAB_TRY(launch(add_products<T>, adders, job.card, stream, products, problem.k, first,
                       output_of<T>(job, operands)));
  }
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type,
                      [&](auto element) { return multiply<decltype(element)>(*job, *operands, stream); });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_tree_reduce = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "tree_reduce",
    .idea = "every product into global memory, 256 MiB at a time, then a parallel tree adds them",
    .arithmetic = "mul-add",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 140,
    .refuse = refuse,
    .plan = plan,
    .run = run,
};
