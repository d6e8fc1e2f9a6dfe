#include "bench/check/check_report.h"
#include "bench/cli/commands.h"
#include "common/problem.h"
#include "core/best.h"

#include <stdlib.h>

typedef struct request {
  unsigned types;
  input_set classes; /* that the user named */
  bool variants, huge;
} request;

static const struct option own_options[] = {{"inputs", required_argument, NULL, 'i'},
                                            {"variants", no_argument, NULL, 'v'},
                                            {"no-huge", no_argument, NULL, 'n'},
                                            {0}};

static char *usage_text(void) {
  char *text;
  size_t size;
  FILE *to = must_have(open_memstream(&text, &size));
  fputs(
      "usage: gemmlab check [OPTIONS]\n\n"
      "Checks matrix products, with no timing. By default: every strategy in each type that it offers, on\n"
      "hard shapes, on hard and ordinary inputs, and on a few batches, groups and epilogues. Shapes that you\n"
      "name are tried with every transpose, padded rows, unaligned pointers, strides, alpha and beta, and\n"
      "with those inputs.\n\n"
      "  --variants             every variant NAME:N of each built-in strategy, with one call a case\n"
      "  --no-huge              leave out the shapes that take gigabytes or have a side of 500000 or more\n"
      "  --inputs A,B           only these classes of values. 'hard' is all from 'positive' to 'not_finite',\n"
      "                         and 'ordinary' all from 'gaussian' on:\n",
      to);
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    fprintf(to, "      %-18s %s\n", input_class_name(inputs), input_class_idea(inputs));
  fclose(to);
  return text;
}

static kernel_list with_variants(kernel_list chosen) {
  kernel_list list = {0};
  for (size_t i = 0; i < chosen.count; i++) {
    const kernel *whole = &chosen.items[i];
    const int count =
        whole->strategy && whole->variant == GEMMLAB_ANY_VARIANT ? gemmlab_variant_count(whole->strategy) : 1;
    for (int variant = 0; variant < count; variant++) {
      list.items = with_room(list.items, list.count, sizeof *list.items);
      kernel *added = &list.items[list.count++];
      *added = *whole;
      if (count > 1) {
        added->variant = variant;
        added->name = formatted("%s:%d", whole->name, variant);
      }
    }
  }
  free(chosen.items);
  return list;
}

static bool wants(const request *asked, gemmlab_type type, input_class inputs) {
  const input_set by_default = HARD_INPUTS | (type == GEMMLAB_F32 ? ORDINARY_INPUTS : 0);
  return (asked->classes ? asked->classes : by_default) & INPUT_BIT(inputs) &&
         input_class_suits(inputs, type);
}

static void add_named_shape(case_list *cases, const request *asked, gemmlab_type type, const shape *named) {
  if (!asked->classes)
    add_every_layout(cases, type, named->m, named->n, named->k, named->features);
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    if (wants(asked, type, inputs))
      add_case(cases, (check_case){.problem = shape_problem(named, type), .inputs = inputs});
}

static void add_default_cases(case_list *cases, const request *asked, gemmlab_type type) {
  if (!asked->classes)
    add_hard_shapes(cases, type);
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++) {
    if (!wants(asked, type, inputs))
      continue;
    add_hard_inputs(cases, type, inputs);
    if (type == GEMMLAB_F32 && (asked->classes || !asked->variants))
      add_long_sums(cases, type, inputs, asked->huge);
  }
  if (!asked->classes && asked->huge)
    add_huge_shapes(cases, type);
}

static bool names_features(const options *options) {
  return !is_plain(options->features) || options->scalings;
}

/* An epilogue, output or scaling that the user names goes on every hard case. */
static void apply_features(case_list *cases, const options *options) {
  case_list featured = {0};
  for (const check_case *each = cases->items; each < cases->items + cases->count; each++) {
    const unsigned scalings =
        gemmlab_is_8_bit(each->problem.type) && options->scalings ? options->scalings : 1;
    features named = options->features;
    for (named.scaling = 0; named.scaling <= GEMMLAB_SCALING_BLOCK; named.scaling++)
      if (scalings >> named.scaling & 1) {
        add_case(&featured, *each);
        featured.items[featured.count - 1].problem = with_features(each->problem, named);
      }
  }
  free(cases->items);
  *cases = featured;
}

/* Unless the user names features, a few cases of their own follow. A kernel file has its own layout and
 * scaling. */
static void add_features(case_list *cases, const request *asked, const options *options) {
  if (names_features(options))
    apply_features(cases, options);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END && !names_features(options) && !asked->classes; type++)
    if (asked->types & GEMMLAB_TYPE_BIT(type))
      add_hard_features(cases, type);
  if (options->kernel_files.count == 0)
    adapt_8_bit_cases(cases, !names_features(options));
}

static void drop_invalid(case_list *cases) {
  size_t kept = 0;
  for (const check_case *each = cases->items; each < cases->items + cases->count; each++)
    if (type_has_features(each->problem.type, features_of(&each->problem)))
      cases->items[kept++] = *each;
  if (kept == 0 && cases->count > 0)
    usage_error("%s", gemmlab_last_error());
  cases->count = kept;
}

/* The cases are dealt out as shapes are, each standing as a shape whose m is its index. */
static void keep_shard(case_list *cases, const char *shard) {
  shape_list indices = {must_have(calloc(cases->count + 1, sizeof(shape))), cases->count};
  for (size_t i = 0; i < cases->count; i++)
    indices.items[i].m = (int64_t)i;
  require(shapes_keep_shard(&indices, shard));
  for (size_t i = 0; i < indices.count; i++)
    cases->items[i] = cases->items[indices.items[i].m];
  cases->count = indices.count;
  shapes_free(&indices);
}

static case_list select_cases(const options *options, const request *asked) {
  const bool named = options->sizes.count + options->shape_files.count > 0;
  if (!named && (options->transposes.count > 0 || options->column_major))
    usage_error(
        "--trans and --column-major go with shapes that you name; the hard shapes have every transpose");
  shape_list shapes = named ? select_shapes(options, NULL) : (shape_list){0};
  if (!named && (options->features.batch || options->features.groups))
    usage_error(
        "--batched and --groups go with shapes that you name; the hard shapes have some of their own");
  case_list cases = {0};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    if (!(asked->types & GEMMLAB_TYPE_BIT(type)))
      continue;
    for (size_t i = 0; i < shapes.count; i++)
      if (shape_is_for(&shapes.items[i], type))
        add_named_shape(&cases, asked, type, &shapes.items[i]);
    if (!named)
      add_default_cases(&cases, asked, type);
  }
  if (!named)
    add_features(&cases, asked, options);
  drop_invalid(&cases);
  if (cases.count == 0 && (!named || shapes.count > 0))
    usage_error("none of the chosen types has these --inputs; most classes are for f32 alone");
  shapes_free(&shapes);
  /* Most of the hard cases are NN, and are to be in the layout that the user's kernel takes. */
  const operand_layout *layout = &options->entry.layout;
  for (size_t i = 0; i < cases.count && !named && (layout->trans_a || layout->trans_b); i++)
    cases.items[i] = case_transposed(&cases.items[i], layout->trans_a, layout->trans_b);
  if (!named && options->shard)
    keep_shard(&cases, options->shard);
  return cases;
}

static bool is_for_any_kernel(const examination *exam, const gemmlab_problem *problem) {
  for (const kernel *each = exam->kernels.items; each < exam->kernels.items + exam->kernels.count; each++)
    if (kernel_types(each) & GEMMLAB_TYPE_BIT(problem->type) && is_meant_for(exam, each, problem))
      return true;
  return false;
}

/* Also gives each case its seed. */
static void keep_offered_types(examination *exam, uint64_t seed) {
  size_t kept = 0;
  for (size_t i = 0; i < exam->cases.count; i++) {
    exam->cases.items[i].seed = seed;
    if (is_for_any_kernel(exam, &exam->cases.items[i].problem))
      exam->cases.items[kept++] = exam->cases.items[i];
  }
  if (kept == 0 && exam->cases.count > 0)
    usage_error("none of the chosen kernels offers the chosen types");
  exam->cases.count = kept;
}

int command_check(int argc, char **argv) {
  options options = default_options();
  options.caches = 0;
  request asked = {.huge = true};
  char *usage = usage_text();
  const command_syntax syntax = {usage, own_options,
                                 WITH_SEED | WITH_DEVICE | WITH_KERNELS | WITH_KERNEL_FILES | WITH_SHAPES};
  for (int code; (code = next_option(argc, argv, &syntax, &options)) != -1;) {
    asked.classes |= code == 'i' ? parse_input_set(optarg) : 0;
    asked.variants |= code == 'v';
    asked.huge &= code != 'n';
  }
  free(usage);
  asked.types = select_types(&options, default_types(&options, EVERY_TYPE));

  examination exam = {.cases = select_cases(&options, &asked),
                      .cpu_budget_s = options.cpu_budget_s,
                      .classes_are_named = asked.classes != 0,
                      .shapes_are_named = options.sizes.count + options.shape_files.count > 0,
                      .features_are_named = names_features(&options),
                      .brief = asked.variants};
  exam.kernels = select_kernels(&options, options.kernel_files.count > 0 ? "" : "all");
  if (asked.variants)
    exam.kernels = with_variants(exam.kernels);
  keep_offered_types(&exam, options.seed);
  exam.faults = must_have(calloc(exam.kernels.count + 1, sizeof *exam.faults));

  const benchmark benchmark = examination_benchmark(&exam);
  observer report = check_report_create(&exam, &benchmark);
  exit_status status = run_session(&benchmark, &options, &report);
  if (status == EXIT_FINE && check_report_all_skipped(&report)) {
    complain("every case was skipped, so nothing was checked");
    status = EXIT_INCONCLUSIVE;
  }
  check_report_destroy(&report);
  free(exam.faults);
  free(exam.cases.items);
  return (int)status;
}
