// batch_tiled gives a block to each item, and a small item is a few short rows in a tile that is mostly
// empty. But small items lie side by side in memory. So here a block takes many of them, and loads and stores
// them as one flat run of aligned vectors, at any sides. They become matrices only in shared memory, where
// threads or warps multiply them patch by patch. Several blocks share an SM, and some load while others
// multiply.
#include "batch/flat_cost.cuh"
#include "batch/inputs.cuh"
#include "batch/lookahead.cuh"
#include "batch/outputs.cuh"
#include "common/launch.cuh"
#include "mma/accumulators.cuh"

#include <cmath>

namespace {
using namespace batch;

template <class T> struct Arguments {
  unsigned batch;
  Layout layout;
  PatchGrid grid;
  Divisor m, n;
  Inputs<T> inputs;
  Outputs<T> outputs;
  Lookahead lookahead;
};

template <class Out, class Acc, unsigned N>
__device__ void store_run(const Acc *sums, const RunLayout &layout, Span<N> span, int64_t first_item,
                          const ItemOutput<Out> &output) {
  Out *target = output.at(first_item, 0, 0) - span.shift;
  span.each_vector([&](unsigned vector, bool exists) {
    const auto values =
        output.scaled(mma::vector_at<N>(sums + layout.place_of_vector<N>(exists ? vector : 0)));
    if (exists)
      output.write(target + size_t{vector} * N, values);
  });
  span.each_on_edges(0, [&](unsigned place) { target[place] = output.epilogue(sums[place]); });
}

// For any C and any epilogue, with several reads in flight.
template <class T, class Out, class Acc>
__device__ void store_elements(Staged<Acc> sums, unsigned count, int64_t first_item,
                               const ItemOutput<Out> &output, const Arguments<T> &arguments) {
  constexpr int IN_FLIGHT = 4;
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += IN_FLIGHT * blockDim.x) {
    Out *targets[IN_FLIGHT];
    Vector<Acc, IN_FLIGHT> acc, bias;
    Vector<Out, IN_FLIGHT> old;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const unsigned at = first + i * blockDim.x < count ? first + i * blockDim.x : first;
      const unsigned line = arguments.n.quotient(at), column = at - line * arguments.n.value;
      const unsigned item = arguments.m.quotient(line);
      const unsigned row = line - item * arguments.m.value;
      targets[i] = output.at(first_item + item, row, column);
      old[i] = output.template old<1>(targets[i])[0];
      bias[i] = output.bias_of(column);
      acc[i] = sums.from_item(item).row(row)[column];
    }
    const Vector<Out, IN_FLIGHT> values = output.finished(acc, old, bias);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i * blockDim.x < count)
        *targets[i] = values[i];
  }
}

template <class Patches, class T>
__global__
__launch_bounds__(MOST_THREADS,
                  Patches::BLOCKS_PER_SM) void batch_flat(const __grid_constant__ Arguments<T> arguments) {
  using Acc = AccumulatorOf<T>;
  constexpr unsigned N = 16 / sizeof(Acc);
  const Layout &layout = arguments.layout;
  const Inputs<T> &inputs = arguments.inputs;
  const unsigned first = blockIdx.x * layout.items;
  const unsigned items = min(arguments.batch - first, static_cast<unsigned>(layout.items));
  char *shared = dynamic_shared<char>();
  const auto loader = [&](const T *data, int64_t stride, const RunLayout &own) {
    return RunLoader<T>(data + first * stride, (items - 1) * static_cast<unsigned>(stride) + own.extent, own,
                        shared);
  };
  const RunLoader<T> a = loader(inputs.a.data, inputs.stride_a, layout.a);
  const RunLoader<T> b = loader(inputs.b.data, inputs.stride_b, layout.b);
  if (threadIdx.x == 0)
    arguments.lookahead.start();
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  a.start_vectors();
  b.start_vectors();
  ptx::cp_async_commit();
  if (threadIdx.x == 2 * WARP_SIZE)
    arguments.lookahead.go_on();
  a.copy_edges(0);
  b.copy_edges(1);
  ptx::cp_async_wait<0>();
  __syncthreads();

  const unsigned per_item = arguments.grid.m * arguments.grid.n;
  const Span<N> span = {(layout.shift_c + first * per_item) % N, items * per_item};
  Acc *run = reinterpret_cast<Acc *>(shared + layout.sums.offset);
  const Staged<Acc> sums = {run + span.shift, layout.sums.pitch, layout.sums.stride};
  multiply_items<Patches>(arguments.grid, items, a.staged(), b.staged(), sums);
  __syncthreads();

  arguments.outputs.visit([&](const auto &output) {
    if (layout.dense_c && output.is_plain())
      store_run(run, layout.sums, span, first, output);
    else
      store_elements(sums, span.count, first, output, arguments);
  });
}

enum Variant { BY_THREADS, BY_WARPS_16, BY_WARPS_32, VARIANTS };

// Calls action(Patches{}, T{}) if the variant has a kernel for the problem's type on this card.
template <class Action>
gemmlab_status with_patches(const gemmlab_problem &problem, const gemmlab_card &card, int variant,
                            Action action) {
  return with_element(problem.type, [&]<class T>(T element) {
    if (variant == BY_THREADS)
      return action(ThreadPatches<T>{}, element);
    if (card.code_arch < 80)
      return GEMMLAB_UNSUPPORTED;
    if constexpr (sizeof(T) != 4)
      if (variant == BY_WARPS_16)
        return action(WarpPatches<T, 16>{}, element);
    if constexpr (sizeof(T) == 2)
      return action(WarpPatches<T, 32>{}, element);
    return GEMMLAB_UNSUPPORTED;
  });
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *) {
  constexpr int64_t MOST_SIDE = 1 << 16;
  return std::max({problem->m, problem->n, problem->k}) > MOST_SIDE ? "an item must fit into shared memory"
                                                                    : nullptr;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  double us = INFINITY;
  with_patches(*problem, *card, variant, [&]<class Patches, class T>(Patches, T) {
    us = flat_us<Patches, T>(*problem, *card);
    return GEMMLAB_OK;
  });
  return us;
}

gemmlab_status plan(gemmlab_job *job) {
  if (job->variant != BY_THREADS)
    job->arithmetic = "tensor";
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  constexpr double LEAD_BYTES = 8e6;
  const gemmlab_problem &problem = job->problem;
  return with_patches(problem, job->card, job->variant, [&]<class Patches, class T>(Patches, T) {
    const Layout layout = layout_of<Patches, T>(problem, *operands, job->card);
    const Arguments<T> arguments = {static_cast<unsigned>(gemmlab_item_count(&problem)),
                                    layout,
                                    grid_of<Patches, T>(problem, *operands, layout),
                                    Divisor(problem.m),
                                    Divisor(problem.n),
                                    inputs_of<T>(problem, *operands),
                                    Outputs<T>(*job, *operands),
                                    Lookahead(problem, *operands, layout.items, LEAD_BYTES)};
    const Launch shape = {
        .grid = layout.blocks, .block = layout.threads, .shared_bytes = layout.bytes, .dependent = true};
    return launch(batch_flat<Patches, T>, shape, job->card, stream, arguments);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_batch_flat = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "batch_flat",
    .idea = "a block loads many small items as one flat run of bytes",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_SCALARS |
             GEMMLAB_NOT_FOR_PLAIN,
    .rung = 610,
    .variants = VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
