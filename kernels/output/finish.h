/* OLD names of output/split_k.h. */
#pragma once
#include "output/split_k.h"
#define gemmlab_finish gemmlab_split_k_reduce
#define gemmlab_finish_us gemmlab_split_k_us
