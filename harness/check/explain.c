#include "harness/check/explain.h"

#include "common/problem.h"
#include "harness/base/features.h"
#include "harness/check/layouts.h"

#include <inttypes.h>

#define E4M3_ADVICE "e4m3 adds the tensor core's sums to an f32 total at least every 128 of K"

static const char *const matrix_letters[] = {"A", "B", "C", "bias", "group_ends", "scale_a", "scale_b"};

static const char *const fixed_causes[] = {
    [FAULT_OTHER_STREAM] = "the work is not on the stream that was passed in, so the timer would miss it: "
                           "launch on that stream, or make it wait for yours",
    [FAULT_STALE] =
        "C holds the answer to earlier inputs at the same addresses, so the timed output is stale: "
        "compute it in every call",
    [FAULT_STOPPED] = "the first calls were right and later ones are not, so the timed output is wrong: look "
                      "for state that is kept between calls",
    [FAULT_RACE] = "the answers change between calls on the same inputs: look for a missing barrier, such as "
                   "__syncthreads(), or for memory that is read before it is written",
    [FAULT_ONLY_SQUARES] =
        "it is right only when M equals N: look for M and N swapped in an index, a bound or "
        "the grid",
    [FAULT_ONLY_CUBES] = "it is right only when M, N and K are equal: look for two of them swapped in an "
                         "index or a bound",
    [FAULT_TRANSPOSED] = "C is written transposed: its row and column are swapped, and C[i][j] belongs at "
                         "i * N + j",
    [FAULT_ACTIVATION] =
        "it is right without the activation: look at that function, which needs f32 or wider, "
        "and for GELU has the tanh form",
    [FAULT_ONLY_SINGLE] =
        "it is right for a single product: look at how it finds the A, B and C of each item or "
        "group, and for sums kept from the one before",
    [FAULT_NO_OUTPUT] = "the output is unwritten: no element of C was stored",
    [FAULT_READS_C] =
        "it reads C, and is right only if C starts as zeros: store the sum rather than add it, and skip the read if beta is 0, since 0 * NaN is NaN",
    [FAULT_NEEDS_NAN_IN_C] =
        "it is right only if C starts as NaN, so its work depends on what C held: compute and store every element in every call",
    [FAULT_EARLY_START] =
        "it starts before the kernel ahead of it has finished: after a dependent launch, call cudaGridDependencySynchronize() before the first access to A, B or C",
    [FAULT_COLD] =
        "it is wrong when the caches are cold and loads are slow: look for data that is used before it has arrived, such as a cp.async or mbarrier wait that covers one stage too few",
    [FAULT_BACK_TO_BACK] =
        "it is wrong when calls follow each other with no gap: look for a workspace or counter that one call resets while the one before still uses it",
    [FAULT_SHARED_MEMORY] =
        "it reads uninitialised shared memory, and is right only if that starts as zeros: past the edge of A or B, store zeros in both tiles, since 0 * NaN is NaN",
};

static void put_size(FILE *to, const gemmlab_problem *problem) {
  fprintf(to, "%" PRId64 "x%" PRId64 "x%" PRId64, problem->m, problem->n, problem->k);
  if (problem->trans_a || problem->trans_b)
    fprintf(to, ":%c%c", problem->trans_a ? 'T' : 'N', problem->trans_b ? 'T' : 'N');
}

static void put_setting(FILE *to, const check_case *the_case) {
  const gemmlab_problem *problem = &the_case->problem;
  fputs("at ", to);
  put_size(to, problem);
  if (!is_plain(features_of(problem)))
    fprintf(to, " (%s)", features_text(features_of(problem)).text);
  if (!has_dense_items(problem))
    fprintf(to, " with strides %" PRId64 ", %" PRId64 ", %" PRId64, problem->stride_a, problem->stride_b,
            problem->stride_c);
  if (padding_of(problem) != PADDING_NONE)
    fprintf(to, " with lda %" PRId64 ", ldb %" PRId64 ", ldc %" PRId64, problem->lda, problem->ldb,
            problem->ldc);
  if (problem->alpha != 1 || problem->beta != 0)
    fprintf(to, " with alpha %g, beta %g", problem->alpha, problem->beta);
  if (the_case->offset)
    fputs(" with unaligned pointers", to);
}

static void put_stray_cause(FILE *to, const diagnosis *found) {
  const matrix_name matrix = found->example.matrix;
  if (matrix != MATRIX_C && position_of(&found->seen.data.buffers[matrix], found->example.index).inside)
    fprintf(to, "it changed its input %s, which it may only read", matrix_letters[matrix]);
  else
    fprintf(to, "it writes outside %s, into the guard band%s: check the bounds of each store",
            matrix_letters[matrix],
            found->seen.data.buffers[matrix].items > 1 ? " or between the items" : "");
}

static void put_tf32_advice(FILE *to, const kernel_under_test *tested) {
  fputs(". It seems to use " TF32_AS_F32 ": ", to);
  fputs(tested->is_python
            ? "pass input_precision=\"ieee\" to tl.dot and set torch.backends.cuda.matmul.allow_tf32 = False"
            : "leave out the tf32 instructions, or cuBLAS's TF32 math mode",
        to);
  fputs("; or round its inputs to nearest, and name it gemm_tf32", to);
}

static void put_precision_cause(FILE *to, const kernel_under_test *tested, const diagnosis *found) {
  const test_data *data = &found->seen.data;
  const gemmlab_type type = data->problem.type;
  const double bits = bits_delivered(type, relative_error(&found->seen.found));
  if (gemmlab_is_8_bit(type))
    fprintf(to, "it loses bits of precision: %s, and the scales are f32",
            type == GEMMLAB_I8 ? "i8 keeps its sums in i32" : E4M3_ADVICE);
  else if (type_info_of(type).precision > 11)
    fprintf(
        to,
        "it delivers about %.0f bits of precision, where %s has %d: look for inputs or sums in a narrower type",
        bits, gemmlab_type_name(type), type_info_of(type).precision);
  else
    fprintf(to, "it loses bits of precision: %s keeps its sums in f32%s", gemmlab_type_name(type),
            type == GEMMLAB_TF32 ? ", and rounds its inputs to nearest rather than cut them off" : "");
  fprintf(to, " (the worst error is %.3g eps * |A||B|, and the limit %.3g)", found->seen.found.worst_score,
          data->allowed.limit);
  if (tested->selector && type == GEMMLAB_F32 && bits > 9 && bits < 13)
    put_tf32_advice(to, tested);
}

static void put_values_cause(FILE *to, const diagnosis *found) {
  const test_data *data = &found->seen.data;
  const input_class inputs = data->values.inputs;
  fprintf(to, "%" PRId64 " of the %" PRId64 " elements of C are wrong", found->seen.found.wrong,
          elements_of_c(data));
  if (inputs == INPUTS_INTEGERS)
    fputs(" on small integers, whose sums are exact: look for a wrong index or bound, a missing barrier, or "
          "sums in a narrower type",
          to);
  else if (input_class_is_uneven(inputs) && !data->allowed.exact)
    fprintf(to, " (the worst error is %.3g eps * |A||B|, and the limit %.3g)%s",
            found->seen.found.worst_score, data->allowed.limit,
            data->problem.type == GEMMLAB_E4M3 ? ": " E4M3_ADVICE : "");
  else
    fputs(", though small integers came out right: look for a conversion of the inputs, or for values kept "
          "from an earlier call",
          to);
}

static void put_order_cause(FILE *to, const kernel_under_test *tested) {
  fputs("it is right in column-major order, but the operands are row-major: ", to);
  fputs(tested->selector ? "give --layout column"
                         : "swap A with B and M with N in the launch, which gives the row-major product",
        to);
}

static void put_transposed_cause(FILE *to, const kernel_under_test *tested, const diagnosis *found) {
  const gemmlab_problem *problem = &found->seen.data.problem;
  const bool a = found->by_columns >> MATRIX_A & 1, b = found->by_columns >> MATRIX_B & 1;
  fprintf(to, "it reads %s%s%s transposed: A[i][k] is at i * K + k, and B[k][j] at k * N + j", a ? "A" : "",
          a && b ? " and " : "", b ? "B" : "");
  if (tested->selector && !tested->column_major)
    fprintf(to, ". If that is meant, give --layout %c%c", a != problem->trans_a ? 'T' : 'N',
            b != problem->trans_b ? 'T' : 'N');
}

static void put_wrong_item(FILE *to, const diagnosis *found) {
  const test_data *data = &found->seen.data;
  const position at = position_of(&data->buffers[MATRIX_C], found->seen.found.first_wrong);
  const mix_up *mixed = &found->mixed_up;
  if (data->problem.groups == 0) {
    fprintf(to, "item %" PRId64 " is computed from the %s of item %" PRId64 ": look at the item's index",
            at.item, mixed->matrix == MATRIX_C ? "A and B" : matrix_letters[mixed->matrix], mixed->used);
    return;
  }
  const int64_t group = group_of_row(&data->runs, at.row);
  fprintf(to,
          "row %" PRId64 " is multiplied by the B of group %" PRId64 ", but group %" PRId64
          " has rows %" PRId64 " to %" PRId64
          ": read group_ends in every call, and stop each tile at the end of its run",
          at.row, mixed->used, group, run_start(&data->runs, group), run_end(&data->runs, group) - 1);
}

static void put_mix_up(FILE *to, const diagnosis *found) {
  const mix_up *mixed = &found->mixed_up;
  if (mixed->kind == MIX_UP_STRIDE)
    fprintf(to,
            "the result is as if it stepped from one %s to the next by %" PRId64
            " elements, but stride_%c is %" PRId64,
            matrix_letters[mixed->matrix], mixed->used, "abc"[mixed->matrix],
            found->seen.data.buffers[mixed->matrix].stride);
  else if (mixed->kind == MIX_UP_ITEM)
    put_wrong_item(to, found);
  else if (mixed->kind == MIX_UP_LATE_BIAS)
    fputs("it adds the bias after the activation, not before it", to);
  else
    fprintf(to, "it leaves out the %s", mixed->kind == MIX_UP_NO_BIAS ? "bias" : "activation");
}

static void put_cause(FILE *to, const kernel_under_test *tested, const diagnosis *found) {
  const tally *counts = &found->seen.found;
  const int64_t k = found->seen.data.problem.k;
  switch (found->kind) {
  case FAULT_STRAY_WRITE:
    put_stray_cause(to, found);
    break;
  case FAULT_MIX_UP:
    put_mix_up(to, found);
    break;
  case FAULT_SCALES:
    explain_scale_mix_up(to, found->scales, found->seen.data.values.scaling);
    break;
  case FAULT_LAST_ITEMS:
    fprintf(to,
            "the items from %" PRId64
            " on are unwritten: step C by stride_c, and mind that a grid has at most "
            "65535 blocks along y and z",
            counts->items_written);
    break;
  case FAULT_EDGE:
    fprintf(to,
            "the edge of C is unwritten, past its first %" PRId64 " rows and %" PRId64
            " columns: round the grid up, not down",
            counts->rows_written, counts->columns_written);
    break;
  case FAULT_GAPS:
    fprintf(to, "C has unwritten elements (%" PRId64 " in all): check which thread stores which",
            counts->unwritten);
    break;
  case FAULT_NOT_FINITE:
    fprintf(to, "C holds NaN or Inf where it should not (%" PRId64 " in all)%s", counts->not_finite,
            input_class_is_uneven(found->call.inputs) ? ""
            : found->seen.data.values.scaling ? ": note that the memory around A, B and the scales holds NaN"
                                              : ": note that the memory around A and B holds NaN");
    break;
  case FAULT_ZEROS:
    fputs("C is all zeros, which is wrong at any scale", to);
    if (found->call.inputs == INPUTS_INTEGERS)
      fputs(": see that the sum is stored, and that a K tail shorter than one tile is not dropped", to);
    break;
  case FAULT_READS_TRANSPOSED:
    put_transposed_cause(to, tested, found);
    break;
  case FAULT_COLUMN_MAJOR:
    put_order_cause(to, tested);
    break;
  case FAULT_K_TAIL:
    fprintf(to,
            "the K tail is dropped: each sum holds only the first %" PRId64 " of its %" PRId64
            " products, so the last partial tile needs a turn too",
            found->depth_summed, k);
    break;
  case FAULT_PRECISION:
    put_precision_cause(to, tested, found);
    break;
  case FAULT_VALUES:
    put_values_cause(to, found);
    break;
  default:
    fputs(fixed_causes[found->kind], to);
  }
}

static void put_position(FILE *to, const test_data *data, const witness *example) {
  const buffer *in = &data->buffers[example->matrix];
  const char *letter = matrix_letters[example->matrix];
  const position at = position_of(in, example->index);
  const int64_t end = end_of(in);
  if (example->index < in->start)
    fprintf(to, "element %" PRId64 " before the start of %s", in->start - example->index, letter);
  else if (example->index >= end)
    fprintf(to, "element %" PRId64 " past the end of %s", example->index - end + 1, letter);
  else if (at.row >= in->rows)
    fprintf(to, "the gap after item %" PRId64 " of %s", at.item, letter);
  else if (!at.inside)
    fprintf(to, "the padding after row %" PRId64 " of %s", at.row, letter);
  else if (example->matrix >= BIAS)
    fprintf(to, "%s[%" PRId64 "]", letter, at.row * in->ld + at.column);
  else
    fprintf(to, "%s[%" PRId64 "][%" PRId64 "]", letter, at.row, at.column);
  if (in->items > 1 && example->index >= in->start && example->index < end && at.row < in->rows)
    fprintf(to, " of item %" PRId64, at.item);
  if (example->matrix == MATRIX_C && at.inside && data->problem.groups > 0)
    fprintf(to, " in group %" PRId64, group_of_row(&data->runs, at.row));
}

static void put_example(FILE *to, const diagnosis *found) {
  const witness *example = &found->example;
  const buffer *in = &found->seen.data.buffers[example->matrix];
  const gemmlab_type type = in->type;
  const int digits = type == GEMMLAB_F64 ? 17 : type == GEMMLAB_I32 ? 10 : 9;
  const double got = element_value(type, example->bits);
  put_position(to, &found->seen.data, example);
  if (found->seen.late)
    fputs(" is not ready when the stream is,", to);
  else if (example->bits == poison_bits(type))
    fputs(" is unwritten", to);
  else if (isnan(got))
    fputs(" is NaN", to);
  else
    fprintf(to, " is %.*g", digits, got);
  if (!position_of(in, example->index).inside)
    fputs(" and should be untouched", to);
  else if (isnan(example->expected))
    fputs(" and should be NaN", to);
  else
    fprintf(to, " and should be %.*g", digits, example->expected);
}

/* `check` tries a size in every layout, but only `run` has timed calls. */
static void put_command(FILE *to, const check_case *the_case, const kernel_under_test *tested,
                        const gemmlab_problem *problem, input_class inputs, bool timed) {
  fprintf(to, "gemmlab %s ", timed ? "run" : "check");
  if (tested->selector)
    fputs(tested->selector, to);
  else if (tested->variant == GEMMLAB_ANY_VARIANT)
    fprintf(to, "--kernels %s", tested->strategy->name);
  else
    fprintf(to, "--kernels %s:%d", tested->strategy->name, tested->variant);
  fprintf(to, " --types %s", gemmlab_type_name(problem->type));
  if (problem->m > 0 && problem->n > 0 && problem->k > 0) { /* empty products are among the default shapes */
    fputs(" --sizes ", to);
    put_size(to, problem);
    fputs(features_options(features_of(problem)).text, to);
  }
  if (input_class_is_uneven(inputs) || inputs == INPUTS_FEW_TERMS)
    fprintf(to, " --inputs %s", input_class_name(inputs));
  fprintf(to, " --seed %" PRIu64, the_case->seed);
}

static void put_inputs(FILE *to, const diagnosis *found) {
  const input_class inputs = found->call.inputs;
  if (found->call.rescaled && found->kind > FAULT_RACE && fabs(found->seen.data.values.factor) < 1)
    fputs(" on inputs near 1e-4", to);
  else if (inputs != INPUTS_UNIFORM && inputs != INPUTS_INTEGERS)
    fprintf(to, " on the inputs %s (%s)", input_class_name(inputs), input_class_idea(inputs));
}

static void put_tile_need(FILE *to, const kernel_under_test *tested, const tile_need *tiles) {
  if (tiles->multiples[0] == 0)
    return;
  fprintf(
      to, ". It needs whole tiles: handle the edges, or declare --multiples %" PRId64 "x%" PRId64 "x%" PRId64,
      tiles->multiples[tested->column_major], tiles->multiples[!tested->column_major], tiles->multiples[2]);
  if (tiles->reads_c)
    fprintf(to, ". Besides, %s", fixed_causes[FAULT_READS_C]);
}

void explain_fault(FILE *to, const check_case *the_case, const kernel_under_test *tested,
                   const diagnosis *found, const diagnosis *smallest, const tile_need *tiles) {
  const gemmlab_problem *asked = &the_case->problem, *least = &smallest->seen.data.problem;
  put_setting(to, the_case);
  put_inputs(to, found);
  fputs(", ", to);
  put_cause(to, tested, found);
  put_tile_need(to, tested, tiles);
  if (found->example.index != NOWHERE) {
    fputs(". For one, ", to);
    put_example(to, found);
  }
  fputs(". Smallest failing shape found: ", to);
  put_size(to, least);
  if (least->m != asked->m || least->n != asked->n || least->k != asked->k) {
    fputs(", where ", to);
    put_example(to, smallest);
  }
  fputs(". Rerun: ", to);
  const bool race = found->kind == FAULT_RACE;
  if (race && !runs_on_host(tested))
    fputs("compute-sanitizer --tool racecheck --target-processes all ", to);
  put_command(to, the_case, tested, least, found->call.inputs, found->kind <= FAULT_STOPPED);
}

void explain_rerun(FILE *to, const check_case *the_case, const kernel_under_test *tested) {
  put_command(to, the_case, tested, &the_case->problem, the_case->inputs, false);
}

void explain_crash(FILE *to, const check_case *the_case, const kernel_under_test *tested,
                   const char *reason) {
  put_setting(to, the_case);
  fprintf(to, ", the call failed: %s. Rerun: %s", reason,
          runs_on_host(tested) || (tested->is_python && !strstr(reason, "illegal"))
              ? ""
              : "compute-sanitizer --target-processes all ");
  explain_rerun(to, the_case, tested);
}
