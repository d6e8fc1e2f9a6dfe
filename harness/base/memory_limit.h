/* Each of OpenBLAS's threads maps a large buffer, and under `ulimit -v` or `ulimit -d` retries for ever when
 * that fails. Its threads start before main does. */
#pragma once

/* For .preinit_array, which runs before the libraries start. Where a limit is too tight for all the threads,
 * starts the program again with one; where it is too tight for one, exits with EXIT_ENVIRONMENT. */
void fit_threads_to_memory_limit(int argc, char **argv, char **environment);

/* For main: under such a limit, has OpenBLAS map its buffer before matrices take the room. */
void reserve_blas_buffer(void);
