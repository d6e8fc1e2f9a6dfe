/* A network as text that restores every bit; see docs/weight-file.md. Failures are reported through complain.
 */
#pragma once

#include "bench/mlp/network.h"

#include <stdio.h>

#define WEIGHT_FILE_VERSION 1

void weights_print(const network *net, FILE *stream);

/* An older file at `path` stays until the new one is whole. */
bool weights_save(const network *net, const char *path);

/* On failure nothing is left to free. */
bool weights_load(network *net, const char *path);
