#pragma once

#include <stddef.h>

/* Zeros, on huge pages where the system has them: faulting in small ones takes longer than the reference's
 * DGEMMs. The caller frees it. NULL if the host has too little memory. */
void *zeroed_array(size_t count, size_t size);
