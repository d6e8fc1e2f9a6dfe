// batch_tiled gives a block to each item, and a small item is a few short rows in a tile that is mostly
// empty. But small items lie side by side in memory. So here a block takes many of them, and loads and stores
// them as one flat run of aligned vectors, at any sides. They become matrices only in shared memory, where
// threads or warps multiply them patch by patch. Several blocks share an SM, and some load while others
// multiply.
#include "batch/inputs.cuh"
#include "batch/outputs.cuh"
#include "batch/patches.cuh"
#include "common/launch.cuh"
#include "mma/accumulators.cuh"

#include <cmath>
#include <iterator>

namespace {
using namespace batch;

constexpr int MOST_THREADS = 256;

// What a block holds in shared memory.
struct Layout {
  int items = 0; // 0 if not even one fits
  RunLayout a, b, sums;
  int extent_a = 0, extent_b = 0; // of one item
  bool dense_c = false;
  int shift_c = 0; // how far C starts into a vector of sums
  size_t bytes = 0;
};

template <class T> struct Arguments {
  int64_t batch;
  Layout layout;
  PatchGrid grid;
  Divisor m, n;
  Inputs<T> inputs;
  Outputs<T> outputs;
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
      targets[i] = output.at(first_item + item, line - item * arguments.m.value, column);
      old[i] = output.template old<1>(targets[i])[0];
      bias[i] = output.bias_of(column);
      acc[i] = sums.row(line)[column];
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
  constexpr int N = 16 / sizeof(Acc);
  const Layout &layout = arguments.layout;
  const Inputs<T> &inputs = arguments.inputs;
  const int64_t first = int64_t{blockIdx.x} * layout.items;
  const int items = static_cast<int>(min(arguments.batch - first, int64_t{layout.items}));
  char *shared = dynamic_shared<char>();
  const RunLoader<T> a(inputs.a.data + first * inputs.stride_a,
                       (items - 1) * inputs.stride_a + layout.extent_a, layout.a, shared);
  const RunLoader<T> b(inputs.b.data + first * inputs.stride_b,
                       (items - 1) * inputs.stride_b + layout.extent_b, layout.b, shared);
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  a.start_vectors();
  b.start_vectors();
  ptx::cp_async_commit();
  a.copy_edges(0);
  b.copy_edges(1);
  ptx::cp_async_wait<0>();
  __syncthreads();

  const unsigned per_item = arguments.grid.m * arguments.grid.n;
  const Span<N> span = {(layout.shift_c + static_cast<unsigned>(first) * per_item) % N, items * per_item};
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

// A run before its count of items is known.
struct RunSize {
  int64_t rows, columns, ld, stride;
  int element_bytes, gap;

  RunSize with_gap_if(bool is_aligned, int wanted) const {
    RunSize padded = *this;
    const bool dense = ld == columns && (stride == rows * ld || stride == 0);
    padded.gap = wanted > 0 && is_aligned && dense && columns % (2 * int64_t{wanted}) == 0 ? wanted : 0;
    return padded;
  }

  int64_t extent() const { return (rows - 1) * ld + columns; }
  int64_t staged_stride() const { return stride > 0 ? stride + rows * gap : 0; }
  int64_t item_bytes() const { return staged_stride() * element_bytes; }
  int64_t bytes(int64_t items) const {
    const int64_t one = (extent() + rows * gap + MOST_OVERRUN) * element_bytes + 16;
    return round_up(one + (items - 1) * item_bytes(), 16);
  }

  // Takes the next bytes of shared memory.
  RunLayout place(int items, size_t &used) const {
    const RunLayout layout = {
        static_cast<int>(used), rows > 1 || gap > 0 ? static_cast<int>(ld + gap) : 0,
        items > 1 ? static_cast<int>(staged_stride()) : 0, gap,
        gap > 0 ? static_cast<unsigned>(ceil_div(int64_t{1} << 32, columns * element_bytes / 16)) : 0};
    used += bytes(items);
    return layout;
  }
};

template <class Patches, class T> RunSize size_of(const Operand<T> &operand, int64_t stride) {
  const RunSize size = {operand.k_major ? operand.lines : operand.depth,
                        operand.k_major ? operand.depth : operand.lines,
                        operand.ld,
                        stride,
                        sizeof(T),
                        0};
  return size.with_gap_if(is_aligned(operand.data, 16), Patches::INPUT_GAP);
}

// As many items as fit `wanted_bytes`, but few enough to give each SM several blocks.
template <class Patches, class T>
Layout layout_of(const gemmlab_problem &problem, const gemmlab_operands &operands, const gemmlab_card &card,
                 int64_t wanted_bytes) {
  constexpr int ACC_BYTES = sizeof(AccumulatorOf<T>), BLOCKS_FOR_AN_SM = 4;
  const int64_t m = problem.m, n = problem.n, batch = gemmlab_item_count(&problem);
  Layout layout;
  layout.dense_c = problem.ldc == n && (problem.stride_c == m * n || batch == 1);
  layout.shift_c = reinterpret_cast<uintptr_t>(operands.c) / gemmlab_c_size(&problem) % (16 / ACC_BYTES);
  const RunSize a = size_of<Patches>(operand_a<T>(problem, operands), problem.stride_a);
  const RunSize b = size_of<Patches>(operand_b<T>(problem, operands), problem.stride_b);
  const RunSize sums =
      RunSize{m, n, n, m * n, ACC_BYTES, 0}.with_gap_if(layout.shift_c == 0, Patches::SUM_GAP);
  const int64_t one = a.bytes(1) + b.bytes(1) + sums.bytes(1);
  if (one > static_cast<int64_t>(card.shared_per_block))
    return layout;
  const int64_t more =
      std::max<int64_t>(wanted_bytes - one, 0) / (a.item_bytes() + b.item_bytes() + sums.item_bytes());
  layout.items =
      static_cast<int>(std::min(1 + more, ceil_div(batch, int64_t{BLOCKS_FOR_AN_SM} * card.sm_count)));
  layout.a = a.place(layout.items, layout.bytes);
  layout.b = b.place(layout.items, layout.bytes);
  layout.sums = sums.place(layout.items, layout.bytes);
  layout.sums.pitch = static_cast<int>(n) + sums.gap;
  layout.extent_a = static_cast<int>(a.extent());
  layout.extent_b = static_cast<int>(b.extent());
  return layout;
}

unsigned threads_for(const Layout &layout) {
  return layout.bytes > 32 << 10 ? MOST_THREADS : MOST_THREADS / 2;
}

template <class Patches, class T>
PatchGrid grid_of(const gemmlab_problem &problem, const gemmlab_operands &operands, const Layout &layout) {
  const auto aligned = [](const void *data, int64_t steps) {
    return is_aligned(data, alignof(Vector<T, Patches::INPUT_VECTOR>)) && steps % Patches::INPUT_VECTOR == 0;
  };
  const auto down = static_cast<int>(ceil_div(problem.m, Patches::SIDE));
  const auto across = static_cast<int>(ceil_div(problem.n, Patches::SIDE));
  const int workers = static_cast<int>(threads_for(layout)) / Patches::THREADS_PER_PATCH;
  return {.m = static_cast<int>(problem.m),
          .n = static_cast<int>(problem.n),
          .k = static_cast<int>(problem.k),
          .a_k_major = !problem.trans_a,
          .b_k_major = problem.trans_b,
          .aligned = aligned(operands.a, gemmlab_row_steps_a(&problem)) &&
                     aligned(operands.b, gemmlab_row_steps_b(&problem)) &&
                     (layout.shift_c | problem.n) % Patches::SUM_VECTOR == 0,
          .items_at_once = std::max(workers / (down * across), 1),
          .down = down,
          .across = Divisor(across),
          .per_item = Divisor(down * across)};
}

enum Way { BY_THREADS, BY_WARPS_16, BY_WARPS_32, WAYS };
constexpr int64_t WANTED_BYTES[] = {24 << 10, 12 << 10, 48 << 10};

// Calls action(Patches{}, T{}) if the variant has a kernel for the problem's type on this card.
template <class Action>
gemmlab_status with_patches(const gemmlab_problem &problem, const gemmlab_card &card, int variant,
                            Action action) {
  return with_element(problem.type, [&]<class T>(T element) {
    if (variant % WAYS == BY_THREADS)
      return action(ThreadPatches<T>{}, element);
    if (card.code_arch < 80)
      return GEMMLAB_UNSUPPORTED;
    if constexpr (sizeof(T) != 4)
      if (variant % WAYS == BY_WARPS_16)
        return action(WarpPatches<T, 16>{}, element);
    if constexpr (sizeof(T) == 2)
      return action(WarpPatches<T, 32>{}, element);
    return GEMMLAB_UNSUPPORTED;
  });
}

// An SM's clocks for one patch: the slower of its shared memory and its arithmetic.
template <class Patches, class T>
double patch_clocks(const gemmlab_problem &problem, const gemmlab_card &card, bool aligned) {
  constexpr double SUMS = Patches::SIDE * Patches::SIDE, SUM_CLOCKS = 0.03 * sizeof(AccumulatorOf<T>);
  constexpr bool BY_WARPS = Patches::THREADS_PER_PATCH > 1;
  const double read_clocks = sizeof(T) == 8 ? (BY_WARPS ? 0.08 : 0.06)
                             : BY_WARPS     ? (aligned ? 0.02 : 0.05)
                                            : (aligned ? 0.03 : 0.045);
  const auto depth = static_cast<double>(round_up(problem.k, BY_WARPS ? (sizeof(T) == 8 ? 8 : 16) : 1));
  const gemmlab_unit unit = !BY_WARPS        ? gemmlab_fma_unit(problem.type)
                            : sizeof(T) == 8 ? GEMMLAB_UNIT_TENSOR_F64
                                             : GEMMLAB_UNIT_TENSOR_F16;
  return SUMS * SUM_CLOCKS +
         depth * std::max(2 * Patches::SIDE * read_clocks, SUMS / gemmlab_sm_rate(&card, unit));
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *) {
  constexpr int64_t MOST_SIDE = 1 << 16;
  return std::max({problem->m, problem->n, problem->k}) > MOST_SIDE ? "an item must fit into shared memory"
                                                                    : nullptr;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double BLOCK_WAIT_US = 2;
  double us = INFINITY;
  with_patches(*problem, *card, variant, [&]<class Patches, class T>(Patches, T) {
    const Layout layout = layout_of<Patches, T>(*problem, {}, *card, WANTED_BYTES[variant / WAYS]);
    if (layout.items == 0)
      return GEMMLAB_OK;
    const PatchGrid grid = grid_of<Patches, T>(*problem, {}, layout);
    const int64_t blocks = ceil_div(gemmlab_item_count(problem), layout.items);
    const auto per_sm = static_cast<double>(ceil_div(blocks, card->sm_count));
    const size_t resident = card->shared_per_sm / (layout.bytes + GEMMLAB_SHARED_RESERVED_PER_BLOCK);
    const double block_us = gemmlab_clocks_to_us(
        card, layout.items * grid.per_item.value * patch_clocks<Patches, T>(*problem, *card, grid.aligned));
    // A run takes the space between its rows and items along.
    const double staging_us = gemmlab_l2_us(card, static_cast<double>(blocks) * layout.sums.offset);
    us = gemmlab_overlapped_us(
        std::max(gemmlab_batch_traffic_us(problem, card), staging_us), per_sm * block_us,
        std::ceil(per_sm / static_cast<double>(std::max<size_t>(resident, 1))) * (BLOCK_WAIT_US + block_us));
    us *= variant < WAYS ? 1 : 1.01;
    return GEMMLAB_OK;
  });
  return us;
}

gemmlab_status plan(gemmlab_job *job) {
  if (job->variant % WAYS != BY_THREADS)
    job->arithmetic = "tensor";
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  return with_patches(problem, job->card, job->variant, [&]<class Patches, class T>(Patches, T) {
    const Layout layout =
        layout_of<Patches, T>(problem, *operands, job->card, WANTED_BYTES[job->variant / WAYS]);
    const Arguments<T> arguments = {gemmlab_item_count(&problem),
                                    layout,
                                    grid_of<Patches, T>(problem, *operands, layout),
                                    Divisor(problem.m),
                                    Divisor(problem.n),
                                    inputs_of<T>(problem, *operands),
                                    Outputs<T>(*job, *operands)};
    const Launch shape = {.grid = static_cast<unsigned>(ceil_div(arguments.batch, layout.items)),
                          .block = threads_for(layout),
                          .shared_bytes = layout.bytes,
                          .dependent = true};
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
    .variants = WAYS * std::size(WANTED_BYTES),
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
