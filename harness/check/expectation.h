/* What one element of C should be after the epilogue, and how its error bound passes through it. */
#pragma once

#include "harness/check/element.h"
#include "harness/check/tolerance.h"

typedef struct expectation {
  double value;     /* not yet rounded to C's type */
  double magnitude; /* what the sum's rounding errors are proportional to: |A| |B|, in a plain product */
  double slack;     /* what the epilogue's own arithmetic may add to the error */
} expectation;

HOST_DEVICE double half_spacing(gemmlab_type sixteen_bits, double value) {
  return (sixteen_bits == GEMMLAB_F16 ? spacing_at(value, 11, -14) : spacing_at(value, 8, -126)) / 2;
}

HOST_DEVICE expectation with_bias(expectation sum, double bias) {
  sum.value += bias;
  sum.magnitude += fabs(bias);
  return sum;
}

/* GELU and SiLU are z times a gate between 0 and 1. An error in z grows by at most the function's steepest
 * slope, and an error in the gate by |z|. */
HOST_DEVICE expectation activated(expectation sum, gemmlab_activation function, const tolerance *allowed) {
  const double z = sum.value;
  if (function == GEMMLAB_LINEAR || function == GEMMLAB_RELU) {
    sum.value = function == GEMMLAB_RELU && z < 0 ? 0 : z;
    return sum;
  }
  /* (1 + tanh u) / 2 is the logistic function of 2u, which does not cancel for negative u. */
  const double argument = function == GEMMLAB_GELU ? 1.5957691216057308 * (z + 0.044715 * z * z * z) : z;
  const double gated = function == GEMMLAB_SIGMOID ? 1 : z;
  const double slope = function == GEMMLAB_GELU ? 1.13 : function == GEMMLAB_SILU ? 1.1 : 0.25;
  const expectation made = {gated / (1 + exp(-argument)), slope * sum.magnitude,
                            slope * sum.slack + allowed->gate_error * fabs(gated)};
  return made;
}
