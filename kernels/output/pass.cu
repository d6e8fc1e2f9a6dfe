#include "output/pass.h"

#include "common/eight_bits.cuh"
#include "common/launch.cuh"
#include "common/problem.h"
#include "cost/coefficients.h"
#include "cost/rates.h"
#include "output/epilogue.cuh"
#include "ptx/grid_dependency.cuh"

namespace {

constexpr int THREADS = 256, BLOCKS_PER_SM = 8, LANES = 32;

template <class T> struct Pass {
  T *c;
  const T *bias;
  const int32_t *group_ends;
  int64_t items, groups, m, n, ld, stride;
  AccumulatorOf<T> beta;
  gemmlab_activation activation;
};

// The i32 sums of a product that still lacks its scales; see gemmlab_pass_with_sums.
struct Sums {
  const int32_t *data;
  int64_t ld;
  Scales a, b;
  float alpha;
};

template <int N>
__device__ Vector<float, N> scaled(const Sums &sums, int64_t m, int64_t item, int64_t row, int64_t column) {
  const auto whole =
      *reinterpret_cast<const Vector<int32_t, N> *>(sums.data + (item * m + row) * sums.ld + column);
  const float of_row = sums.alpha * sums.a.at(item, row, 0);
  Vector<float, N> values;
  const int64_t first = gemmlab_scale_index(sums.b.layout, item, column, 0);
  if (sums.b.layout.line_step == 1 && is_aligned(sums.b.data + first, alignof(decltype(values)))) {
    values = *reinterpret_cast<const Vector<float, N> *>(sums.b.data + first);
  } else {
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = sums.b.at(item, column + i, 0);
  }
#pragma unroll
  for (int i = 0; i < N; i++)
    values[i] *= static_cast<float>(whole[i]) * of_row;
  return values;
}

// Where the last run ends. Each warp finds that for itself.
template <class T> __device__ int64_t rows_in_runs(const Pass<T> &pass) {
  int end = 0;
  for (int64_t group = threadIdx.x % LANES; group < pass.groups; group += LANES)
    end = max(end, pass.group_ends[group]);
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    end = max(end, __shfl_xor_sync(~0u, end, distance));
  return end < pass.m ? end : pass.m;
}

// A thread takes N neighbours at a time. It divides once, and from then on carries from column to row to
// item.
template <class T, int N, bool WITH_SUMS>
__global__ __launch_bounds__(THREADS) void pass_over_c(Pass<T> pass, Sums sums) {
  using Acc = AccumulatorOf<T>;
  using Values = Vector<T, N>;
  struct Place {
    int64_t item, row, vector;
  };
  const int64_t per_row = pass.n / N;
  const auto place_of = [&](int64_t index) {
    return Place{index / per_row / pass.m, index / per_row % pass.m, index % per_row};
  };
  const Place step = place_of(int64_t{gridDim.x} * THREADS);
  Place at = place_of(int64_t{blockIdx.x} * THREADS + threadIdx.x);
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();

  const int64_t rows = pass.groups > 0 ? rows_in_runs(pass) : pass.m;
  while (at.item < pass.items && at.row < rows) {
    Values &target = reinterpret_cast<Values *>(pass.c + at.item * pass.stride + at.row * pass.ld)[at.vector];
    Values values = {}, bias = {};
    if (pass.beta != 0)
      values = target;
    if (pass.bias)
      bias = reinterpret_cast<const Values *>(pass.bias)[at.vector];
    Vector<float, N> products;
    if constexpr (WITH_SUMS)
      products = scaled<N>(sums, pass.m, at.item, at.row, at.vector * N);
#pragma unroll
    for (int i = 0; i < N; i++) {
      Acc z = pass.beta * static_cast<Acc>(values[i]) + static_cast<Acc>(bias[i]);
      if constexpr (WITH_SUMS)
        z += products[i];
      if constexpr (!std::is_integral_v<Acc>)
        z = activate(pass.activation, z);
      values[i] = static_cast<T>(z);
    }
    target = values;

    at = {at.item + step.item, at.row + step.row, at.vector + step.vector};
    if (at.vector >= per_row)
      at.vector -= per_row, at.row++;
    if (at.row >= pass.m)
      at.row -= pass.m, at.item++;
  }
}

template <class T, bool WITH_SUMS>
gemmlab_status launch_pass(const gemmlab_problem &problem, const gemmlab_operands &operands, double beta,
                           const Sums &sums, const gemmlab_card &card, cudaStream_t stream) {
  const Pass<T> pass = {.c = static_cast<T *>(operands.c),
                        .bias = static_cast<const T *>(operands.bias),
                        .group_ends = operands.group_ends,
                        .items = gemmlab_item_count(&problem),
                        .groups = problem.groups,
                        .m = problem.m,
                        .n = problem.n,
                        .ld = problem.ldc,
                        .stride = problem.stride_c,
                        .beta = scalar_as<AccumulatorOf<T>>(beta),
                        .activation = problem.activation};
  constexpr int WIDE = 16 / sizeof(T);
  const bool wide =
      (pass.n | pass.ld | pass.stride) % WIDE == 0 && is_aligned(pass.c, 16) && is_aligned(pass.bias, 16);
  const int64_t vectors = pass.items * pass.m * (wide ? pass.n / WIDE : pass.n);
  const int64_t blocks = std::min(ceil_div(vectors, THREADS), int64_t{BLOCKS_PER_SM} * card.sm_count);
  const Launch shape = {.grid = static_cast<unsigned>(blocks), .block = THREADS, .dependent = true};
  return launch(wide ? pass_over_c<T, WIDE, WITH_SUMS> : pass_over_c<T, 1, WITH_SUMS>, shape, card, stream,
                pass, sums);
}

// C can have a type that the build leaves out for inputs, so this is not with_element.
template <class Action> gemmlab_status with_f32_or_narrower(gemmlab_type type, Action action) {
  return type == GEMMLAB_F16    ? action(__half{})
         : type == GEMMLAB_BF16 ? action(__nv_bfloat16{})
                                : action(float{});
}

} // namespace

gemmlab_status gemmlab_pass(const gemmlab_problem *problem, const gemmlab_operands *operands, double beta,
                            const gemmlab_card *card, gemmlab_stream stream) {
  const auto run = [&]<class T>(T) {
    return launch_pass<T, false>(*problem, *operands, beta, {}, *card, stream);
  };
  const gemmlab_type type = gemmlab_c_type(problem);
  return type == GEMMLAB_F64   ? run(double{})
         : type == GEMMLAB_I32 ? run(uint32_t{})
                               : with_f32_or_narrower(type, run);
}

gemmlab_status gemmlab_pass_with_sums(const gemmlab_problem *problem, const gemmlab_operands *operands,
                                      const int32_t *sums, int64_t ld, const gemmlab_card *card,
                                      gemmlab_stream stream) {
  const Sums all = {sums, ld, scales_of_a(*problem, *operands), scales_of_b(*problem, *operands),
                    static_cast<float>(problem->alpha)};
  return with_f32_or_narrower(gemmlab_c_type(problem), [&]<class T>(T) {
    return launch_pass<T, true>(*problem, *operands, problem->beta, all, *card, stream);
  });
}

// It costs what the sum of split-K parts does, for the same bytes.
double gemmlab_pass_us(const gemmlab_problem *problem, const gemmlab_card *card) {
  const double bytes = 2.0 * static_cast<double>(gemmlab_item_count(problem) * problem->m * problem->n) *
                       static_cast<double>(gemmlab_c_size(problem));
  return gemmlab_kernel_us(card, FITTED(card, "split_k.start"), 0,
                           FITTED(card, "split_k.memory_slack") * gemmlab_streaming_us(card, bytes), 1);
}
