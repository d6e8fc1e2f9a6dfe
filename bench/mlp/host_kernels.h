/* What kernels/nn and the backward epilogue do, in f32 on the CPU. */
#pragma once

#include "nn/nn.h"

void host_loss(const gemmlab_loss_task *task, int32_t *hits);
void host_load_batch(const gemmlab_batch_task *task);

/* Applies a backward epilogue to the C that `problem` has just written. */
void host_slope(const gemmlab_problem *problem, const gemmlab_epilogue *epilogue, float *c);
