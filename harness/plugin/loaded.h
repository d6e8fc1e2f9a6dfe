/* A kernel file once a worker has loaded it: what its two languages share. For this folder's own files. */
#pragma once

#include "harness/plugin/kernel_file.h"

typedef struct loaded_plugin {
  gemmlab_strategy strategy; /* first, so that a job's pointer to it leads back here */
  gemmlab_status (*own_plan)(gemmlab_job *job);
  const plugin *plugin;
  plugin_offer offer;
  unsigned returning_types; /* whose functions return C rather than fill it */
  void *functions;          /* the language's own */
} loaded_plugin;

static inline const loaded_plugin *owner_of(const gemmlab_job *job) {
  return (const loaded_plugin *)job->strategy;
}

/* Each fills in the strategy, `own_plan`, `functions` and the offer's marked fields, and says on `reading`
 * how it took the file. GEMMLAB_NO_DEVICE means that the machine lacks something, and
 * GEMMLAB_UNKNOWN_STRATEGY that the file has no function to call. */
gemmlab_status load_cuda_file(loaded_plugin *loaded, FILE *reading);
gemmlab_status load_python_file(loaded_plugin *loaded, FILE *reading);

/* The type that a name such as gemm_f16 stands for, as a GEMMLAB_TYPE_BIT; else 0. */
unsigned type_in_name(const char *name);

/* Which of the `possible` types the function `name` is run in. 0, with gemmlab_last_error set, if none. */
unsigned choose_entry_types(const plugin_request *request, const char *name, unsigned possible);

/* Records the C of the function for `type`, if that is one that the type can have; else it must be the
 * default. */
void settle_output(const plugin *plugin, gemmlab_type type, gemmlab_type c_type);

/* Records whether the function for `type` takes scales. Call it before settle_output. */
void settle_scales(const plugin *plugin, gemmlab_type type, bool takes_scales);

/* A line for `reading` on the scales of a function for these types, or "". */
const char *scales_reading(unsigned types, bool takes_scales);

#define SHORT_FORMS "gemm_f32, gemm_f64, gemm_i32, gemm_tf32, gemm_f16, gemm_bf16, gemm_e4m3 or gemm_i8"

/* Why a function that takes only the file's layout, and these arguments, cannot compute the job; or OK. */
gemmlab_status refuse_for_function(const gemmlab_job *job, bool takes_transposes, bool takes_strides,
                                   bool takes_beta);

/* The product as the user's function sees it. Column-major C = A * B is row-major C' = B' * A'. */
typedef struct function_view {
  gemmlab_problem problem;
  gemmlab_operands operands;
} function_view;

function_view view_of(const gemmlab_job *job, const gemmlab_operands *operands);
