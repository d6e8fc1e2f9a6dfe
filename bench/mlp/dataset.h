/* A folder of MNIST-format files. Failures are reported through complain. */
#pragma once

#include "bench/mlp/network.h"

/* In host memory, with no padding. */
typedef struct dataset {
  gemmlab_samples train, test;
} dataset;

/* Reads {train,t10k}-{images-idx3,labels-idx1}-ubyte, with '.' allowed before "idx" and ".gz" at the end, and
 * checks them against the network. An input is a pixel over 256. Call dataset_free after a failure too. */
bool dataset_read(dataset *data, const char *folder, const network_shape *shape);

/* Checks what was read against another network. */
bool dataset_suits(const dataset *data, const char *folder, const network_shape *shape);

void dataset_free(dataset *data);
