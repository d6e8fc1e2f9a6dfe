/* A user's function decides whether 16-bit inputs give f32, and every kernel beside it follows. */
#pragma once

#include "bench/cli/selection.h"

/* The problem with f32 output, if one of the files has no other for its type. */
gemmlab_problem with_output_of_files(const kernel_list *kernels, gemmlab_problem problem);

/* In the worker. A Python function that returns its result shows that type only when it is called, so this
 * calls it once, unless the type is known. A failure is left for the checks to find. */
void learn_output_of_file(const kernel *kernel, const gemmlab_problem *problem);
