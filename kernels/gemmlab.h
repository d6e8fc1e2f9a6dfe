/* libgemmlab: matrix products on a CUDA GPU, by any of several strategies.
 *
 * Every product is row-major, C = alpha * op(A) * op(B) + beta * C, under BLAS's rules: beta == 0 never reads
 * C, alpha == 0 never reads A or B, and sizes may be zero. The library never prints and never exits.
 *
 * Start every struct that you fill from zero: a field that you do not set, or that is added later, then means
 * "not used". */
#ifndef GEMMLAB_H
#define GEMMLAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMLAB_VERSION "0.1.0"

/* The same type as cudaStream_t, named here so that this header needs none of CUDA's. */
typedef struct CUstream_st *gemmlab_stream;

typedef enum gemmlab_status {
  GEMMLAB_OK = 0,
  GEMMLAB_INVALID_ARGUMENT = 1,
  GEMMLAB_UNKNOWN_STRATEGY = 2,
  GEMMLAB_UNSUPPORTED = 3, /* a valid problem that this strategy refuses on this card */
  GEMMLAB_NO_DEVICE = 4,
  GEMMLAB_OUT_OF_MEMORY = 5,
  GEMMLAB_CUDA_ERROR = 6,
} gemmlab_status;

typedef enum gemmlab_type {
  GEMMLAB_F32 = 0,
  GEMMLAB_F64 = 1,
  GEMMLAB_I32 = 2,  /* wraps modulo 2^32 */
  GEMMLAB_TF32 = 3, /* stored as f32; inputs may be rounded to 11 significant bits */
  GEMMLAB_F16 = 4,  /* f32 sums, f16 output */
  GEMMLAB_BF16 = 5, /* f32 sums, bf16 output */
  GEMMLAB_E4M3 = 6, /* fp8, with scales; products join an f32 total at least every 128 of K */
  GEMMLAB_I8 = 7,   /* signed; exact i32 sums, which wrap modulo 2^32 */
} gemmlab_type;

#define GEMMLAB_TYPE_COUNT 6 /* the first six, whose C has the inputs' type; it never grows */
#define GEMMLAB_TYPE_END 8   /* one past the last type */

/* The type of C and of the bias. f16 and bf16 inputs give their own type or f32. e4m3, and i8 with scales,
 * give bf16, f16 or f32. i8 without scales gives i32. */
typedef enum gemmlab_out_type {
  GEMMLAB_OUT_DEFAULT = 0, /* the inputs' type; bf16 for e4m3, and i32 for i8 */
  GEMMLAB_OUT_F32 = 1,
  GEMMLAB_OUT_F16 = 2,
  GEMMLAB_OUT_BF16 = 3,
  GEMMLAB_OUT_I32 = 4,
} gemmlab_out_type;

typedef enum gemmlab_activation {
  GEMMLAB_LINEAR = 0, /* none */
  GEMMLAB_RELU = 1,
  GEMMLAB_SIGMOID = 2,
  GEMMLAB_GELU = 3, /* the tanh form */
  GEMMLAB_SILU = 4,
} gemmlab_activation;

/* An 8-bit input stands for its stored value times an f32 scale. The scales lie as cuBLASLt's do, whatever
 * the transposes. With `row` and `block`, each item or group has scales of its own, behind those of the one
 * before; an operand with a stride of 0 has one matrix's. */
typedef enum gemmlab_scaling {
  GEMMLAB_SCALING_DEFAULT = 0, /* `tensor` for e4m3; none for the other types */
  GEMMLAB_SCALING_TENSOR = 1,  /* scale_a[0] for all of A, and scale_b[0] for all of B; NULL means 1 */
  GEMMLAB_SCALING_ROW = 2,     /* scale_a[i] for row i of op(A), and scale_b[j] for column j of op(B) */
  /* For e4m3. With m4 for m, and k4 for k / 128, rounded up to multiples of 4, op(A)[i][p] has
   * scale_a[p / 128 * m4 + i], and op(B)[p][j] has scale_b[j / 128 * k4 + p / 128]. */
  GEMMLAB_SCALING_BLOCK = 3,
} gemmlab_scaling;

/* C = activation(alpha * op(A) * op(B) + beta * C + bias), in f32 or wider, rounded once.
 *
 * op(A) is m x k, op(B) is k x n and C is m x n. A leading dimension is the distance, in elements, between
 * the rows of a matrix as it is stored. Where C is i32, alpha and beta are whole numbers, and there is no
 * bias or activation. */
typedef struct gemmlab_problem {
  gemmlab_type type;
  int64_t m, n, k;
  bool trans_a, trans_b;
  int64_t lda, ldb, ldc;
  double alpha, beta;
  __extension__ union {
    uint64_t reserved[8]; /* the fields below, under the name that release 0.1.0 gave their space */
    struct {
      /* So many products of this shape; 0 means 1. Item i of an operand starts i strides, in elements, after
       * the first. A stride of 0 shares A or B. The items of C may interleave, but not overlap. */
      int64_t batch, stride_a, stride_b, stride_c;
      /* Cuts the m rows of op(A) and C into so many runs, at the operands' `group_ends`; 0 means no cut. The
       * B of run g starts at g * stride_b. A problem has a batch or groups, not both. */
      int64_t groups;
      gemmlab_out_type out_type;
      gemmlab_activation activation;
      gemmlab_scaling scaling;
      bool bias;
      uint8_t spare[11];
    };
  };
} gemmlab_problem;

typedef struct gemmlab_scalars {
  double alpha, beta;
} gemmlab_scalars;

/* Device pointers, aligned to one element. C overlaps no other operand. An operand that the problem does not
 * ask for is NULL. */
typedef struct gemmlab_operands {
  const void *a, *b;
  void *c;
  __extension__ union {
    uint64_t reserved[8]; /* as in gemmlab_problem */
    struct {
      const void *bias; /* n values of C's type, the same for every item and group */
      /* Run g is the rows from the end of run g - 1, or from 0, up to group_ends[g]. An end below an earlier
       * one counts as that one, and an end past m as m. Rows after the last run are left as they are. */
      const int32_t *group_ends;
      const float *scale_a, *scale_b; /* see gemmlab_scaling */
      /* For a plan with `caller_workspace`: at least gemmlab_plan_workspace_bytes, with any contents. */
      void *workspace; /* aligned to GEMMLAB_WORKSPACE_ALIGNMENT */
      size_t workspace_bytes;
      const gemmlab_scalars *scalars; /* on the host; NULL, or this run's in place of the problem's */
      uint64_t spare;
    };
  };
} gemmlab_operands;

#define GEMMLAB_WORKSPACE_ALIGNMENT 256

typedef struct gemmlab_plan gemmlab_plan;

/* Plans `problem` on the current device. `strategy` is a name such as "best" or "flat_naive"; "NAME:N" forces
 * variant N of a strategy that has several. The plan owns its workspace. On failure *plan is NULL. */
gemmlab_status gemmlab_plan_create(gemmlab_plan **plan, const char *strategy, const gemmlab_problem *problem);

/* Enqueues the product on `stream` and returns; the call can be captured in a graph. The same plan and inputs
 * give the same bits. Runs of one plan share its workspace, so they must not overlap; different plans may. */
gemmlab_status gemmlab_plan_run(gemmlab_plan *plan, const gemmlab_operands *operands, gemmlab_stream stream);

/* Frees the plan. One that has a workspace first waits for the device. NULL is allowed. */
void gemmlab_plan_destroy(gemmlab_plan *plan);

/* How the plan computes its answer: "fma", "split-f16", "tensor", ... */
const char *gemmlab_plan_arithmetic(const gemmlab_plan *plan);

/* The strategy and variant that do the work, such as "split_f16:2"; gemmlab_plan_create takes this name. */
const char *gemmlab_plan_choice(const gemmlab_plan *plan);

size_t gemmlab_plan_workspace_bytes(const gemmlab_plan *plan);

/* The microseconds that the cost model predicts for one run; 0 for a strategy that has no model. */
double gemmlab_plan_estimate_us(const gemmlab_plan *plan);

/* Runs the product once, waits for it, and gives the share of its multiplications, from 0 to 1, that these
 * operands sent down a slower path than the kernel's usual one. It cannot be captured. */
gemmlab_status gemmlab_plan_fallback_share(gemmlab_plan *plan, const gemmlab_operands *operands,
                                           gemmlab_stream stream, double *share);

/* From now on, plans for "best" take their choice from this file of `gemmlab tune`, in place of the one that
 * GEMMLAB_TUNING names; NULL means no file. Rows that are damaged, or from another card or release, are
 * passed over. `usable_rows`, which may be NULL, counts the others for the current device. */
gemmlab_status gemmlab_use_tuning(const char *path, size_t *usable_rows);

/* Why the last call on this thread failed, in a sentence. Valid until the thread's next failure. */
const char *gemmlab_last_error(void);

const char *gemmlab_status_name(gemmlab_status status);

/* "f32", "f64", ...; NULL for a value that is no type. */
const char *gemmlab_type_name(gemmlab_type type);

/* Bytes in one stored element; 0 for a value that is no type. */
size_t gemmlab_type_size(gemmlab_type type);

/* How many floats a valid problem's scale_a and scale_b hold, padding included; 0 without scales. */
void gemmlab_scale_counts(const gemmlab_problem *problem, size_t *of_a, size_t *of_b);

/* ---- Writing a strategy ---- */

/* What a strategy may know about the card when it chooses. */
typedef struct gemmlab_card {
  int arch;      /* compute capability times ten: 90 for Hopper */
  int code_arch; /* what the library's code for this card was compiled for, at most `arch` */
  int sm_count;
  int threads_per_sm;
  size_t shared_per_block, shared_per_sm, l2_bytes;
  double clock_ghz, memory_gb_per_s;
  uint64_t reserved[8];
} gemmlab_card;

/* Describes the current device. */
gemmlab_status gemmlab_current_card(gemmlab_card *card);

/* One planned product, as its strategy sees it. */
typedef struct gemmlab_job {
  gemmlab_problem problem;
  gemmlab_card card;
  int variant;
  const char *arithmetic; /* starts as the descriptor's; `plan` may change it */
  size_t workspace_bytes; /* `plan` sets it ... */
  void *workspace;        /* ... and `run` finds that much device memory here, zeroed before the first run */
  void *state;            /* the strategy's own, from `plan` to `release` */
  const struct gemmlab_epilogue *epilogue; /* NULL unless the strategy says GEMMLAB_FUSES_EPILOGUE */
  const struct gemmlab_strategy *strategy;
  /* NULL, or a counter on the device. A kernel adds the multiplications of each tile that it computes a
   * slower way: rows x columns x depth, inside the problem. */
  unsigned long long *fallback_products;
  const int32_t *host_group_ends; /* during `plan`: those of the plan's options, or NULL */
  /* Built-in strategies that may run in a caller's workspace: `plan` says how many of its first bytes must be
   * zero when a run starts. */
  size_t counter_bytes;
} gemmlab_job;

enum {
  GEMMLAB_BASELINE = 1,       /* someone else's library: never part of `best` */
  GEMMLAB_ON_HOST = 2,        /* runs on the CPU, on host pointers, and sees empty products too */
  GEMMLAB_FUSES_EPILOGUE = 4, /* applies the job's epilogue as it writes C; for built-in strategies */

  /* A strategy sees only the features that it names here. The library serves the others around it, by a loop
   * or a second pass, or refuses the problem. */
  GEMMLAB_TAKES_BATCH = 8,
  GEMMLAB_TAKES_GROUPS = 16,
  GEMMLAB_TAKES_OUT_TYPE = 32, /* a C of another type than the inputs', which 8-bit inputs always have */
  GEMMLAB_TAKES_EPILOGUE = 64, /* the problem's bias and activation, in every floating type that it offers */
  GEMMLAB_TAKES_SCALING = 128, /* which e4m3 always has */

  GEMMLAB_TAKES_SCALARS = 256, /* `run` may find another alpha and beta in the job than `plan` did */
  GEMMLAB_NOT_FOR_PLAIN = 512, /* `best` considers it only for a problem that uses one of the features */
};

#define GEMMLAB_STRATEGY_VERSION 1
#define GEMMLAB_TYPE_BIT(type) (1u << (type))
#define GEMMLAB_ALL_TYPES 0x3fu /* f32, f64, i32, tf32, f16 and bf16; never a type that is added later */

/* One way of multiplying. The library checks arguments and deals with empty products itself, so a GPU
 * strategy only sees m, n, k >= 1 and alpha != 0. Of the functions, only `run` is required. */
typedef struct gemmlab_strategy {
  int version; /* GEMMLAB_STRATEGY_VERSION */
  const char *name;
  const char *idea; /* one line */
  const char *arithmetic;
  unsigned types; /* GEMMLAB_TYPE_BIT of each type offered */
  unsigned flags;
  int rung;     /* lists are sorted by it */
  int variants; /* how many tile shapes or other settings it has; 0 means one */

  /* Why it cannot take this problem on this card, or NULL if it can. */
  const char *(*refuse)(const gemmlab_problem *problem, const gemmlab_card *card);

  /* Predicted microseconds a call, or INFINITY for a variant that does not fit. A pure function. The lowest
   * estimate picks the variant, and `best` chooses among the built-in strategies that have one. */
  double (*estimate)(const gemmlab_problem *problem, const gemmlab_card *card, int variant);

  /* A `plan` that fails leaves nothing to release. It never sees operand values. */
  gemmlab_status (*plan)(gemmlab_job *job);
  gemmlab_status (*run)(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream);
  void (*release)(gemmlab_job *job);

  /* For a kernel that some values slow down: what the worst ones add to a finite `estimate`. */
  double (*estimate_fallback)(const gemmlab_problem *problem, const gemmlab_card *card, int variant);
  uint64_t reserved[7];
} gemmlab_strategy;

/* The built-in strategies, in the order of the ladder; NULL past the last. */
const gemmlab_strategy *gemmlab_strategy_at(size_t index);

/* The built-in strategy of that name, or NULL. */
const gemmlab_strategy *gemmlab_strategy_find(const char *name);

#define GEMMLAB_ANY_VARIANT (-1)

/* As gemmlab_plan_create, for a descriptor, which must outlive the plan. */
gemmlab_status gemmlab_plan_create_with(gemmlab_plan **plan, const gemmlab_strategy *strategy, int variant,
                                        const gemmlab_problem *problem);

typedef struct gemmlab_plan_options {
  /* Each run brings the workspace in its operands. Making the plan then allocates no device memory and waits
   * for nothing, and plans that run on one stream can share one workspace. */
  bool caller_workspace;
  /* With `caller_workspace`: the most bytes that the plan may ask for. SIZE_MAX means any number. */
  size_t workspace_limit;
  /* For the baselines, which cannot read `group_ends` on the device: a copy on the host, which then holds for
   * every run. gemmlab's own kernels do not look at it. */
  const int32_t *host_group_ends;
  uint64_t reserved[5];
} gemmlab_plan_options;

/* As gemmlab_plan_create_with. `options` may be NULL. */
gemmlab_status gemmlab_plan_create_with_options(gemmlab_plan **plan, const gemmlab_strategy *strategy,
                                                int variant, const gemmlab_problem *problem,
                                                const gemmlab_plan_options *options);

#ifdef __cplusplus
}
#endif

#endif
