#include "bench/run/sweep.h"

#include "bench/cli/file_output.h"
#include "common/problem.h"

#include <stdlib.h>

/* The types of the kernels that the run is about: the user's files if there are any, and never the baselines
 * unless they are alone. */
static unsigned offered_types(const kernel_list *kernels) {
  unsigned by_files = 0, by_others = 0, by_baselines = GEMMLAB_ALL_TYPES;
  for (size_t i = 0; i < kernels->count; i++) {
    const kernel *kernel = &kernels->items[i];
    *(kernel->baseline ? &by_baselines : kernel->foreign ? &by_files : &by_others) |= kernel_types(kernel);
  }
  if (by_files)
    return by_files;
  return by_others ? by_others : by_baselines;
}

static const shape_list *shapes_in(const sweep *sweep, gemmlab_type type) {
  return sweep->shapes_by_type ? &sweep->shapes_by_type[type] : &sweep->shapes;
}

/* Of several classes, a type gets those that it has. A single one stays, and its rows say why they are
 * skipped. */
static input_set classes_in(const sweep *sweep, gemmlab_type type) {
  if (__builtin_popcountll(sweep->inputs) <= 1)
    return sweep->inputs ? sweep->inputs : INPUT_BIT(INPUTS_UNIFORM);
  input_set suited = 0;
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    suited |= input_class_suits(inputs, type) ? INPUT_BIT(inputs) : 0;
  return sweep->inputs & suited;
}

static size_t cases_in(const sweep *sweep, gemmlab_type type) {
  const size_t timed = shapes_in(sweep, type)->count * (size_t)__builtin_popcountll(classes_in(sweep, type));
  return timed > 0 ? 1 + timed : 0;
}

size_t sweep_case_count(const sweep *sweep) {
  size_t count = 0;
  for (size_t i = 0; i < sweep->type_count; i++)
    count += cases_in(sweep, sweep->types[i]);
  return count;
}

static bool has_any_shape(const shape_list *shapes, gemmlab_type type) {
  for (size_t i = 0; i < shapes->count; i++)
    if (type_has_features(type, shapes->items[i].features))
      return true;
  return shapes->count == 0;
}

/* How many of the named scalings mean this one in the type. A wide type has none, and e4m3 always has one. */
static int named_as(unsigned scalings, gemmlab_type type, gemmlab_scaling meant) {
  int count = 0;
  for (gemmlab_scaling each = 0; each <= GEMMLAB_SCALING_BLOCK; each++)
    count += scalings >> each & 1 && features_for_type((features){.scaling = each}, type).scaling == meant;
  return count;
}

/* Of several scalings, a type gets those that it has, and each of them once. */
static shape_list shapes_for(const sweep *sweep, const options *options, gemmlab_type type,
                             unsigned defaults) {
  shape_list list = shapes_of_type(&sweep->shapes, type, defaults);
  const bool chooses = __builtin_popcount(options->scalings) > 1 && has_any_shape(&list, type);
  const bool are_defaults = options->sizes.count + options->shape_files.count + options->transposes.count +
                                options->kernel_files.count ==
                            0;
  size_t kept = 0;
  for (shape *each = list.items; each < list.items + list.count; each++) {
    each->calls /= chooses ? named_as(options->scalings, type, each->features.scaling) : 1;
    each->trans_b |= are_defaults && gemmlab_is_8_bit(type); /* cuBLASLt takes no other layout */
    if (!chooses || type_has_features(type, each->features))
      list.items[kept++] = *each;
    else
      free(each->name);
  }
  list.count = kept;
  return list;
}

/* A type that has the features of none of its shapes is left out. */
static void choose_types(sweep *sweep, const options *options, unsigned defaults) {
  const unsigned types = shapes_types(&sweep->shapes, defaults);
  if (shapes_types(&sweep->shapes, 0) != 0 || types & EIGHT_BIT_TYPES || options->scalings)
    sweep->shapes_by_type = must_have(calloc(GEMMLAB_TYPE_END, sizeof *sweep->shapes_by_type));
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    if (sweep->shapes_by_type)
      sweep->shapes_by_type[type] = shapes_for(sweep, options, type, defaults);
    if (!(types & GEMMLAB_TYPE_BIT(type)))
      continue;
    if (has_any_shape(shapes_in(sweep, type), type))
      sweep->types[sweep->type_count++] = type;
    else if (options->types.count > 1)
      complain("note: %s is left out: %s", gemmlab_type_name(type), gemmlab_last_error());
  }
  if (sweep->type_count == 0 && sweep->shapes.count > 0)
    usage_error("%s", gemmlab_last_error());
}

sweep select_sweep(options *options, const char *default_kernels) {
  const unsigned types = select_types(options, 0);
  sweep sweep = {.shapes = select_shapes(options, DEFAULT_SIZES),
                 .inputs = options->inputs,
                 .has_calls = options->shape_files.count > 0,
                 .caches = options->caches,
                 .seed = options->seed,
                 .cpu_budget_s = options->cpu_budget_s};
  sweep.kernels = select_kernels(options, default_kernels);
  choose_types(&sweep, options, types ? types : default_types(options, offered_types(&sweep.kernels)));
  if (sweep.shapes.count > 0 && sweep_case_count(&sweep) == 0)
    usage_error("none of the chosen types has these --inputs; most classes are for f32 alone");
  return sweep;
}

typedef struct sweep_case {
  gemmlab_type type;
  input_class inputs;
  const shape *shape;
} sweep_case;

static sweep_case case_at(const sweep *sweep, size_t index) {
  const gemmlab_type *type = sweep->types;
  for (; index >= cases_in(sweep, *type); type++)
    index -= cases_in(sweep, *type);
  if (index == 0)
    return (sweep_case){.type = *type};
  const shape_list *shapes = shapes_in(sweep, *type);
  input_set classes = classes_in(sweep, *type);
  for (index--; index >= shapes->count; index -= shapes->count)
    classes &= classes - 1;
  return (sweep_case){*type, (input_class)__builtin_ctzll(classes), &shapes->items[index]};
}

const shape *sweep_shape(const sweep *sweep, size_t index) { return case_at(sweep, index).shape; }

gemmlab_type sweep_type(const sweep *sweep, size_t index) { return case_at(sweep, index).type; }

input_class sweep_inputs(const sweep *sweep, size_t index) { return case_at(sweep, index).inputs; }

gemmlab_problem sweep_problem(const sweep *sweep, size_t index) {
  const shape *shape = sweep_shape(sweep, index);
  const gemmlab_problem problem = shape_problem(shape, sweep_type(sweep, index));
  return shape->features.out_type == GEMMLAB_OUT_DEFAULT ? with_output_of_files(&sweep->kernels, problem)
                                                         : problem;
}

features sweep_scales(const sweep *sweep, size_t index) {
  const gemmlab_problem problem = sweep_problem(sweep, index + !sweep_shape(sweep, index));
  const features all = gemmlab_is_8_bit(problem.type) ? features_of(&problem) : (features){0};
  return (features){.out_type = all.out_type, .scaling = all.scaling};
}

limit sweep_limit(const sweep *sweep, size_t index, const result *result, cache_mode mode,
                  const gemmlab_card *card) {
  const gemmlab_problem problem = sweep_problem(sweep, index);
  return limit_of(&problem, card, result->arithmetic, mode, result->metrics.launch_us[mode],
                  result->timings[mode].us.median);
}
