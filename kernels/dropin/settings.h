/* What the user asked for. `gemmlab exec` hands its options on as words in a variable. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SETTINGS_VARIABLE "GEMMLAB_EXEC"

typedef struct exec_settings {
  bool off, fma, take_all, compare;
  size_t memory_mib; /* 0 for the default */
  bool tf32_is_barred;
} exec_settings;

/* Read once, at the program's first product. */
const exec_settings *settings(void);
