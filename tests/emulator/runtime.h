// Launching on the emulator.
#pragma once

#include "tests/emulator/emulator.h"

#include <cuda_runtime.h>
#include <tuple>
#include <vector>

namespace emulator {

// While it is set, launches are appended to it and do not run, as in the capture of a graph.
extern std::vector<std::function<void()>> *capture;

// Refuses what a card would refuse.
cudaError_t enqueue(const cudaLaunchConfig_t &config, const void *kernel,
                    const std::function<void()> &thread);

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                          const Arguments &...arguments) {
  const std::tuple<Parameters...> parameters(arguments...);
  return enqueue(*config, reinterpret_cast<const void *>(kernel), [=] { std::apply(kernel, parameters); });
}

} // namespace emulator

// nvcc's headers have this overload for device code only.
