/* Element types, as people and other programs spell them. */
#pragma once

#include "gemmlab.h"

/* Takes gemmlab's names and the usual others (fp16, half, torch.bfloat16, ...), in any letter case. */
bool type_from_name(const char *name, gemmlab_type *type);

/* For a type that exists and that gemmlab lacks, a plain name such as "e5m2" or "complex"; else NULL. */
const char *lacking_type_name(const char *name);
