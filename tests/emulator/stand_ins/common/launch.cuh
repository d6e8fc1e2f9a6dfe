// The real header, with its launch sent to the emulator and its dynamic shared memory left an ordinary
// extern.
#pragma once

#define cudaLaunchKernelEx emulator::launch_kernel
#pragma push_macro("__shared__")
#undef __shared__
#define __shared__
#include "kernels/common/launch.cuh"
#pragma pop_macro("__shared__")
