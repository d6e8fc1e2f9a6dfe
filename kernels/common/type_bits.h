/* A built-in strategy names each type that it has a kernel for, so a new type is offered by none unasked. */
#pragma once

#include "gemmlab.h"

#define TYPE_F32 GEMMLAB_TYPE_BIT(GEMMLAB_F32)
#define TYPE_F64 GEMMLAB_TYPE_BIT(GEMMLAB_F64)
#define TYPE_I32 GEMMLAB_TYPE_BIT(GEMMLAB_I32)
#define TYPE_TF32 GEMMLAB_TYPE_BIT(GEMMLAB_TF32)
#define TYPE_F16 GEMMLAB_TYPE_BIT(GEMMLAB_F16)
#define TYPE_BF16 GEMMLAB_TYPE_BIT(GEMMLAB_BF16)
#define TYPE_E4M3 GEMMLAB_TYPE_BIT(GEMMLAB_E4M3)
#define TYPE_I8 GEMMLAB_TYPE_BIT(GEMMLAB_I8)

/* The types that this build has kernels for: `make TYPES=...` leaves the others out. */
#ifndef GEMMLAB_BUILT_TYPES
#define GEMMLAB_BUILT_TYPES (~0u)
#endif
