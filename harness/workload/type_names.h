/* Element types, as people and other programs spell them. */
#pragma once

#include "gemmlab.h"

/* Takes gemmlab's names and the usual others (fp16, half, torch.bfloat16, ...), in any letter case. */
bool type_from_name(const char *name, gemmlab_type *type);
