/* Each thread makes the panels of A and B that its tile needs and hands them to DGEMM, so neither matrix is
 * ever held whole. Products of f32 values are exact in double. Those of f64 and i32 are not, so their values
 * are cut in two: the product of the leading parts is exact, and the rest is small, or for i32 exact too. */
#include "harness/check/reference.h"

#include "common/arithmetic.h"
#include "common/problem.h"
#include "harness/base/complain.h"
#include "harness/check/large_array.h"
#include "harness/check/scale_values.h"

#include <cblas.h>
#include <stdlib.h>

enum {
  SIDE = 256, /* of a tile, and the depth of a panel */
  AREA = SIDE * SIDE,
  ENOUGH_TASKS = 16, /* with fewer tiles, K is shared out too */
  MOST_THREADS = 32, /* OpenBLAS has a fixed number of buffers for its callers */
};

/* The leading part of an f64 value is a multiple of this, which keeps sums up to 2^13 exact. */
#define LEADING_STEP 0x1p-20

typedef struct span {
  int64_t first;
  int count;
} span;

typedef struct panel {
  double whole[AREA], leading[AREA], trailing[AREA];
} panel;

typedef struct scratch {
  panel a, b;
  double product[AREA], rest[AREA], magnitude[AREA];
} scratch;

typedef struct work {
  const draw *from;
  bool cut, with_magnitude;
  int64_t tiles_per_row, parts, panels;
  reference_cell *cells;
  double *rests; /* kept apart until the end, so that the exact sums stay exact */
} work;

static int64_t pieces(int64_t count) { return ceil_div(count, SIDE); }

static span piece(int64_t index, int64_t count) {
  return (span){index * SIDE, (int)smaller(SIDE, count - index * SIDE)};
}

static bool exceeds(const draw *from, double products, double elements) {
  const double m = (double)from->vectors[MATRIX_A], n = (double)from->vectors[MATRIX_B],
               k = (double)from->depth;
  return m * n * k > products || m * n + (m + n) * k > elements;
}

draw draw_for(const gemmlab_problem *problem, uint64_t seed, input_class inputs) {
  draw made = {.type = problem->type,
               .c_type = gemmlab_is_8_bit(problem->type) ? gemmlab_c_type(problem) : problem->type,
               .scaling = gemmlab_scaling_of(problem),
               .inputs = inputs,
               .key = hashed(scrambled(seed), inputs),
               .depth = problem->k,
               .items = {problem->stride_a ? gemmlab_item_count(problem) : 1,
                         problem->stride_b ? gemmlab_b_count(problem) : 1},
               .lines = {problem->m, problem->n},
               .vectors = {problem->m, problem->n},
               .factor = 1,
               .tabled = input_class_is_ordinary(inputs)};
  int64_t *const a = &made.vectors[MATRIX_A], *const b = &made.vectors[MATRIX_B];
  if (made.tabled) {
    while (exceeds(&made, TABLED_PRODUCTS, TABLED_ELEMENTS) && larger(*a, *b) > 1)
      *(*a > *b ? a : b) = ceil_div(larger(*a, *b), 2);
    return made;
  }
  *a *= made.items[MATRIX_A];
  *b *= made.items[MATRIX_B];
  if (gemmlab_b_count(problem) > 1 ? exceeds(&made, FULL_BATCH_CHECK_PRODUCTS, FULL_BATCH_CHECK_ELEMENTS)
                                   : exceeds(&made, FULL_CHECK_PRODUCTS, FULL_CHECK_ELEMENTS)) {
    *a = smaller(*a, POOL_VECTORS);
    *b = smaller(*b, shares_scales(&made, MATRIX_B) ? POOL_BLOCKS * GEMMLAB_SCALE_BLOCK : POOL_VECTORS);
  }
  return made;
}

/* For i32 the part that leads is the low half, since the product of the high halves vanishes modulo 2^32. */
static void cut_panel(gemmlab_type type, panel *values, int count) {
  for (int i = 0; i < count; i++) {
    const double whole = values->whole[i];
    values->leading[i] = type == GEMMLAB_I32 ? (int16_t)wrapped(whole) : round_to_step(whole, LEADING_STEP);
    values->trailing[i] = (whole - values->leading[i]) * (type == GEMMLAB_I32 ? 0x1p-16 : 1);
  }
}

static void make_panel(const work *job, matrix_name side, span vectors, span depth, panel *values) {
  const draw from = *job->from;
  for (int vector = 0; vector < vectors.count; vector++)
    for (int block = 0; block < depth.count; block += GEMMLAB_SCALE_BLOCK) {
      const double scale =
          block_scale(&from, side, vectors.first + vector, (depth.first + block) / GEMMLAB_SCALE_BLOCK);
      for (int k = block; k < smaller(block + GEMMLAB_SCALE_BLOCK, depth.count); k++)
        values->whole[vector * depth.count + k] =
            scale * vector_value(&from, side, vectors.first + vector, depth.first + k);
    }
  for (int i = 0; from.flushed && i < vectors.count * depth.count; i++)
    values->whole[i] = fabs(values->whole[i]) < FLT_MIN ? 0 : values->whole[i];
  if (job->cut)
    cut_panel(from.type, values, vectors.count * depth.count);
}

static void add_product(const double *a, const double *b, double *sums, int m, int n, int k) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, k, b, k, 1, sums, n);
}

static void drop_signs(double *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = fabs(values[i]);
}

static void add_panels(const work *job, scratch *own, int m, int n, int k) {
  const bool integers = job->from->type == GEMMLAB_I32;
  if (job->cut) {
    add_product(own->a.leading, own->b.leading, own->product, m, n, k);
    add_product(own->a.leading, own->b.trailing, own->rest, m, n, k);
    add_product(own->a.trailing, integers ? own->b.leading : own->b.whole, own->rest, m, n, k);
  } else {
    add_product(own->a.whole, own->b.whole, own->product, m, n, k);
  }
  if (job->cut && integers)
    for (int i = 0; i < m * n; i++) {
      own->product[i] = wrapped(own->product[i]) + (wrapped(own->rest[i]) << 16);
      own->rest[i] = 0;
    }
  if (job->with_magnitude) {
    drop_signs(own->a.whole, m * k);
    drop_signs(own->b.whole, n * k);
    add_product(own->a.whole, own->b.whole, own->magnitude, m, n, k);
  }
}

static void add_tile(const work *job, const scratch *own, span rows, span columns) {
  for (int row = 0; row < rows.count; row++)
    for (int column = 0; column < columns.count; column++) {
      const int64_t to = (rows.first + row) * job->from->vectors[MATRIX_B] + columns.first + column;
      const int at = row * columns.count + column;
      job->cells[to].product += own->product[at];
      job->cells[to].magnitude += own->magnitude[at];
      if (job->rests)
        job->rests[to] += own->rest[at];
    }
}

static void run_task(const work *job, int64_t task, scratch *own) {
  const int64_t tile = task / job->parts;
  const span rows = piece(tile / job->tiles_per_row, job->from->vectors[MATRIX_A]);
  const span columns = piece(tile % job->tiles_per_row, job->from->vectors[MATRIX_B]);
  for (int i = 0; i < rows.count * columns.count; i++)
    own->product[i] = own->rest[i] = own->magnitude[i] = 0;
  for (int64_t index = task % job->parts; index < job->panels; index += job->parts) {
    const span depth = piece(index, job->from->depth);
    make_panel(job, MATRIX_A, rows, depth, &own->a);
    make_panel(job, MATRIX_B, columns, depth, &own->b);
    add_panels(job, own, rows.count, columns.count, depth.count);
  }
  if (job->parts == 1) {
    add_tile(job, own, rows, columns);
    return;
  }
#pragma omp critical(reference_sums)
  add_tile(job, own, rows, columns);
}

/* Kept for the thread's life: mapping its pages anew would cost more than most references do. */
static scratch *own_scratch(void) {
  static _Thread_local scratch *own;
  return own ? own : (own = must_have(malloc(sizeof *own)));
}

static void run_tasks(const work *job, int64_t tasks) {
  const int blas_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
#pragma omp parallel for schedule(dynamic) num_threads(tasks > 1 ? smaller(blas_threads, MOST_THREADS) : 1)
  for (int64_t task = 0; task < tasks; task++)
    run_task(job, task, own_scratch());
  openblas_set_num_threads(blas_threads);
}

reference_cell *reference_compute(const draw *from) {
  const bool exact = from->inputs == INPUTS_INTEGERS, f64 = from->type == GEMMLAB_F64;
  const size_t count = reference_bytes(from) / sizeof(reference_cell);
  work job = {.from = from,
              .cut = (f64 || from->type == GEMMLAB_I32) && !exact && from->inputs != INPUTS_NOT_FINITE,
              .with_magnitude = !exact && from->c_type != GEMMLAB_I32,
              .tiles_per_row = pieces(from->vectors[MATRIX_B]),
              .panels = pieces(from->depth),
              .cells = zeroed_array(count, sizeof(reference_cell)),
              .rests = f64 && !exact ? zeroed_array(count, sizeof(double)) : NULL};
  const int64_t tiles = pieces(from->vectors[MATRIX_A]) * job.tiles_per_row;
  job.parts = tiles ? smaller(job.panels, ceil_div(ENOUGH_TASKS, tiles)) : 0;
  if (job.cells && (job.rests || !f64 || exact)) {
    run_tasks(&job, tiles * job.parts);
  } else {
    free(job.cells);
    job.cells = NULL;
  }
  for (size_t i = 0; job.cells && job.rests && i < count; i++)
    job.cells[i].product += job.rests[i];
  free(job.rests);
  return job.cells;
}
