#include "bench/cli/commands.h"
#include "bench/cli/options.h"
#include "build_info.h"
#include "harness/base/complain.h"
#include "harness/measure/machine.h"
#include "harness/measure/provenance.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#define LINE(label, format, ...) printf("%-28s" format "\n", label, __VA_ARGS__)

static int attribute(enum cudaDeviceAttr which) {
  int device = 0, value = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&value, which, device);
  return value;
}

static void print_card(const machine *machine) {
  const gemmlab_card *card = &machine->card;
  LINE("GPU", "%s", machine->device);
  LINE("compute capability", "%d.%d (running code for %d.%d)", card->arch / 10, card->arch % 10,
       card->code_arch / 10, card->code_arch % 10);
  LINE("driver", "%s", machine->driver);
  LINE("SMs", "%d", card->sm_count);
  LINE("SM clock", "%.0f MHz", card->clock_ghz * 1e3);
  LINE("memory", "%zu MiB", machine->memory_bytes >> 20);
  LINE("memory clock", "%d MHz", attribute(cudaDevAttrMemoryClockRate) / 1000);
  LINE("memory bus width", "%d bits", attribute(cudaDevAttrGlobalMemoryBusWidth));
  LINE("memory bandwidth", "%.0f GB/s", card->memory_gb_per_s);
  LINE("L2 cache", "%zu KiB", card->l2_bytes >> 10);
  LINE("constant memory", "%d KiB", attribute(cudaDevAttrTotalConstantMemory) >> 10);
  LINE("shared memory", "%zu KiB an SM, %zu KiB a block (%d KiB without asking)", card->shared_per_sm >> 10,
       card->shared_per_block >> 10, attribute(cudaDevAttrMaxSharedMemoryPerBlock) >> 10);
  LINE("registers", "%d an SM, %d a block", attribute(cudaDevAttrMaxRegistersPerMultiprocessor),
       attribute(cudaDevAttrMaxRegistersPerBlock));
  LINE("threads", "%d an SM, %d a block, %d a warp", card->threads_per_sm,
       attribute(cudaDevAttrMaxThreadsPerBlock), attribute(cudaDevAttrWarpSize));
  LINE("largest block", "%d x %d x %d", attribute(cudaDevAttrMaxBlockDimX),
       attribute(cudaDevAttrMaxBlockDimY), attribute(cudaDevAttrMaxBlockDimZ));
  LINE("largest grid", "%d x %d x %d", attribute(cudaDevAttrMaxGridDimX), attribute(cudaDevAttrMaxGridDimY),
       attribute(cudaDevAttrMaxGridDimZ));
}

int command_info(int argc, char **argv) {
  const command_syntax syntax = {.usage =
                                     "usage: gemmlab info [OPTIONS]\n\nShows the card and the versions.\n\n",
                                 .groups = WITH_DEVICE};
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  machine machine;
  machine_open(&machine, options.device);
  if (options.needs_gpu && !machine.has_gpu) {
    complain("no GPU: %s", machine.why_no_gpu);
    return EXIT_ENVIRONMENT;
  }
  if (machine.has_gpu)
    print_card(&machine);
  else
    LINE("GPU", "none: %s", machine.why_no_gpu);
  LINE("CPU", "%s", machine.cpu);
  LINE("CUDA runtime", "%s", machine.cuda);
  LINE("cuBLAS", "%s", machine.cublas);
  LINE("gemmlab", "%s, commit %s, built for %s", GEMMLAB_VERSION, build_commit, build_arch);
  warn_of_environment();
  return EXIT_FINE;
}
