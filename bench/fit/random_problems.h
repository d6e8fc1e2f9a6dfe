/* The seeded problems that the cost models are fitted to, and judged on. */
#pragma once

#include "gemmlab.h"

/* Problem number `index` of a seed's list for one type. It is dense, with sides from 1 to 8192. */
gemmlab_problem random_problem(uint64_t seed, gemmlab_type type, int64_t index);
