#include "harness/plugin/loaded.h"

#include "common/problem.h"
#include "common/status.h"

#include <string.h>

unsigned type_in_name(const char *name) {
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    if (strncmp(name, "gemm_", 5) == 0 && strcmp(name + 5, gemmlab_type_name(type)) == 0)
      return GEMMLAB_TYPE_BIT(type);
  return 0;
}

unsigned choose_entry_types(const plugin_request *request, const char *name, unsigned possible) {
  const unsigned f32 = GEMMLAB_TYPE_BIT(GEMMLAB_F32), singles = f32 | GEMMLAB_TYPE_BIT(GEMMLAB_TF32);
  const unsigned named = type_in_name(name);
  const unsigned halves = GEMMLAB_TYPE_BIT(GEMMLAB_F16) | GEMMLAB_TYPE_BIT(GEMMLAB_BF16);
  const unsigned asked = named ? named : request->types;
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
  const output_types *outputs = owner_of(job)->plugin->outputs;
  const bool wants_f32 = gemmlab_c_type(p) != p->type;
  if ((wants_f32 ? outputs->own : outputs->f32) & GEMMLAB_TYPE_BIT(p->type))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "its C is %s, and this product's is %s",
                        gemmlab_type_name(wants_f32 ? p->type : GEMMLAB_F32),
                        gemmlab_type_name(gemmlab_c_type(p)));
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
  return view;
}
