/* What others need to know about Python files. */
#pragma once

#include "harness/plugin/request.h"

/* GEMMLAB_TYPE_BIT of each type that the file offers, if its text makes that plain; else 0. */
unsigned python_skim_types(const plugin_request *request);

/* What a function's calls are for, which changes how its habits are treated. */
typedef enum call_purpose {
  CALLS_CHECKED,
  CALLS_PROBED,  /* on shapes that the user did not ask for: an exception only declines the shape */
  CALLS_SAMPLED, /* only to see the type of a returned result; an exception is not shown */
  CALLS_TIMED,   /* a returned result is not copied into C */
} call_purpose;

/* For the calls that follow in this process. It starts as CALLS_CHECKED. */
void python_set_purpose(call_purpose purpose);
