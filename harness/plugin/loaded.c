#include "harness/plugin/loaded.h"

#include "common/problem.h"
#include "common/status.h"
#include "harness/base/features.h"

#include <string.h>

unsigned type_in_name(const char *name) {
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    if (strncmp(name, "gemm_", 5) == 0 && strcmp(name + 5, gemmlab_type_name(type)) == 0)
      return GEMMLAB_TYPE_BIT(type);
  return 0;
}

unsigned choose_entry_types(const plugin_request *request, const char *name, unsigned possible) {
  const unsigned f32 = GEMMLAB_TYPE_BIT(GEMMLAB_F32), singles = f32 | GEMMLAB_TYPE_BIT(GEMMLAB_TF32);
  const unsigned named = type_in_name(name);
  const unsigned halves = GEMMLAB_TYPE_BIT(GEMMLAB_F16) | GEMMLAB_TYPE_BIT(GEMMLAB_BF16);
  const unsigned asked = named ? named : request->types;
  /* Untyped inputs have 8 bits only where no wider type is asked for that they could have. */
  if (possible & ~EIGHT_BIT_TYPES)
    possible &=
        asked & possible && !(asked & possible & ~EIGHT_BIT_TYPES) ? EIGHT_BIT_TYPES : ~EIGHT_BIT_TYPES;
  /* Untyped inputs beside a C of float are f32, unless only 16-bit types are asked for. */
  if (possible == (singles | halves) && (asked == 0 || asked & ~halves))
    possible = singles;
  const bool is_open = possible != singles && __builtin_popcount(possible) > 1;
  if (named && !(named & possible))
    gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "has pointers to %s, which is not the type in its name",
                 gemmlab_type_name((gemmlab_type)__builtin_ctz(possible)));
  if (named)
    return named & possible;
  if (!is_open)
    return possible & request->types ? possible & request->types : possible & ~GEMMLAB_TYPE_BIT(GEMMLAB_TF32);
  gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "does not show the type of its elements; name it with --types");
  return possible & request->types;
}

void settle_output(const plugin *plugin, gemmlab_type type, gemmlab_type c_type) {
  output_types *outputs = plugin->outputs;
  gemmlab_problem problem = {.type = type, .lda = 1, .ldb = 1, .ldc = 1};
  if (type == GEMMLAB_I8 && outputs->scaled & GEMMLAB_TYPE_BIT(type))
    problem.scaling = GEMMLAB_SCALING_TENSOR;
  if (out_type_from_type(c_type, &problem.out_type) && gemmlab_check_problem(&problem) == GEMMLAB_OK)
    outputs->of[type] = features_of(&problem).out_type;
  outputs->known |= GEMMLAB_TYPE_BIT(type);
}

void settle_scales(const plugin *plugin, gemmlab_type type, bool takes_scales) {
  if (gemmlab_is_8_bit(type))
    *(takes_scales ? &plugin->outputs->scaled : &plugin->outputs->unscaled) |= GEMMLAB_TYPE_BIT(type);
}

const char *scales_reading(unsigned types, bool takes_scales) {
  if (takes_scales)
    return "    its scales lie as --scaling says; by default there is one for each operand\n";
  return types & GEMMLAB_TYPE_BIT(GEMMLAB_E4M3) ? "    it takes no scales, so they are 1\n" : "";
}

static gemmlab_status refuse_output_or_scales(const plugin *plugin, const gemmlab_problem *p) {
  const output_types *outputs = plugin->outputs;
  const unsigned type = GEMMLAB_TYPE_BIT(p->type);
  const gemmlab_type own =
      gemmlab_c_type(&(gemmlab_problem){.type = p->type, .out_type = outputs->of[p->type]});
  if (outputs->known & type && own != gemmlab_c_type(p))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "its C is %s, and this product's is %s", gemmlab_type_name(own),
                        gemmlab_type_name(gemmlab_c_type(p)));
  if (outputs->unscaled & type && features_of(p).scaling)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes no scale_a and scale_b");
  if (outputs->scaled & type && !p->scaling)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes scales, and this product has none");
  if (p->scaling == GEMMLAB_SCALING_BLOCK && plugin->request.entry.layout.column_major)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "block scales are laid out for a row-major product");
  return GEMMLAB_OK;
}

gemmlab_status refuse_for_function(const gemmlab_job *job, bool takes_transposes, bool takes_strides,
                                   bool takes_beta) {
  const gemmlab_problem *p = &job->problem;
  const operand_layout *layout = &owner_of(job)->plugin->request.entry.layout;
  const bool is_its_layout = p->trans_a == layout->trans_a && p->trans_b == layout->trans_b;
  if (!is_its_layout && layout->name)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes only the layout %s", layout->name);
  if (!is_its_layout && !takes_transposes)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED,
                        "a plain function takes no transposes unless --layout names them");
  if (!takes_strides &&
      (p->lda != (p->trans_a ? p->m : p->k) || p->ldb != (p->trans_b ? p->k : p->n) || p->ldc != p->n))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes no lda, ldb and ldc, so only dense operands");
  GEMMLAB_TRY(refuse_output_or_scales(owner_of(job)->plugin, p));
  if (!takes_beta && (p->alpha != 1 || p->beta != 0))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes no alpha and beta");
  return GEMMLAB_OK;
}

function_view view_of(const gemmlab_job *job, const gemmlab_operands *operands) {
  function_view view = {job->problem, *operands};
  if (!owner_of(job)->plugin->request.entry.layout.column_major)
    return view;
  view.problem.m = job->problem.n;
  view.problem.n = job->problem.m;
  view.problem.lda = job->problem.ldb;
  view.problem.ldb = job->problem.lda;
  view.operands.a = operands->b;
  view.operands.b = operands->a;
  view.operands.scale_a = operands->scale_b;
  view.operands.scale_b = operands->scale_a;
  return view;
}
