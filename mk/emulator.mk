# The portable kernels, built from their own sources for the CPU emulator in tests/emulator, under the sanitizers.
# A test that needs more than the library and the harness names it in a rule of its own:
#   $(EMULATOR)/test_x: $(call emulated,kernels/x.cu)

EMULATOR := $(BUILD)/emulator
emulated = $(patsubst %,$(EMULATOR)/%.o,$(1))

# Hopper's instructions and cuBLAS are tested on the GPU only.
NOT_EMULATED := split_f16 split_fused split_short wgmma wgmma_swapped int8_limbs batch_wgmma batch_split cublas cublaslt
EMULATED_STRATEGIES ?= $(filter-out $(NOT_EMULATED),$(BUILT_STRATEGIES))
EMULATED_LIBRARY := $(filter-out kernels/core/card.c kernels/common/driver.c kernels/common/prepare_launch.c, \
                      $(wildcard kernels/core/*.c kernels/common/*.c kernels/cost/*.c)) \
                    $(call sources,kernels/output) \
                    $(call kernels_of,$(EMULATED_STRATEGIES))
EMULATED_LIBRARY += $(wildcard kernels/mma/*.c kernels/batch/*.c)
EMULATOR_TEST_SOURCES := $(wildcard tests/emulator/test_*.cpp)
EMULATOR_SOURCES := $(filter-out $(EMULATOR_TEST_SOURCES),$(wildcard tests/emulator/*.cpp))
EMULATOR_TESTS := $(addprefix $(EMULATOR)/,$(call stems,$(EMULATOR_TEST_SOURCES)))
TEST_PROGRAMS += $(EMULATOR_TESTS)

EMULATOR_INCLUDES := -I$(GENERATED)/emulator -Itests/emulator/stand_ins
EMULATOR_FLAGS := -std=c++20 -Wall -Wno-unknown-pragmas -fno-strict-aliasing $(EMULATOR_INCLUDES) $(INCLUDES) \
                  $(SYSTEM_INCLUDES)
# These checks would take most of the time in a kernel's inner loop, and AddressSanitizer finds their faults too.
KERNEL_SANITIZE := $(SANITIZE) -fno-sanitize=null,pointer-overflow,object-size,vptr \
                   -fno-sanitize-address-use-after-scope
emulator_compile = $(call step,c++) $(CC_LAUNCHER) $(CXX) $(EMULATOR_FLAGS) $(1) -MMD -MP -c $< -o $@
# The sanitizers' headers come with the compiler; clang-tidy's package lacks them.
tidy/tests/emulator/%: TIDY_FLAGS = -Itests/emulator/stand_ins -include vector_types.h \
                                    -idirafter $(shell $(CXX) -print-file-name=include)

EMULATED_LIST := $(call list_of,STRATEGY,$(EMULATED_STRATEGIES))
$(eval $(call generate,emulator/strategy_list.h,EMULATED_LIST))
$(call emulated,kernels/core/registry.c): $(GENERATED)/emulator/strategy_list.h

$(EMULATOR)/%.c.o: %.c $(GENERATED)/c_settings | $(GENERATED_HEADERS)
	$(call step,cc) $(CC_LAUNCHER) $(CC) $(EMULATOR_INCLUDES) $(C_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

# Parsing this header takes longer than compiling a small kernel, so it is precompiled.
PRECOMPILED := $(EMULATOR)/precompiled.h
$(PRECOMPILED):
	@mkdir -p $(@D) && echo '#include "tests/emulator/cuda_on_cpu.h"' > $@

$(PRECOMPILED).gch: $(PRECOMPILED)
	$(call emulator_compile,$(KERNEL_SANITIZE) -x c++-header)

$(EMULATOR)/%.cu.o: %.cu $(PRECOMPILED).gch
	$(call emulator_compile,$(KERNEL_SANITIZE) -include $(PRECOMPILED) -x c++)

# Headers that are shared with kernels need the words __host__ and __device__ defined.
$(EMULATOR)/%.cpp.o: %.cpp
	$(call emulator_compile,$(KERNEL_SANITIZE) -include vector_types.h)

$(call emulated,tests/emulator/fibers.cpp tests/emulator/tensor_core.cpp): $(EMULATOR)/%.o: %
	$(call emulator_compile,-O3 -fcf-protection=none)

# These take longer to compile than to run, and less optimisation halves that.
$(call emulated,$(call kernels_of,mma_sync mma_8bit split_tf32 batch_tiled batch_flat short_k small flat_naive pointer_naive)): \
  private KERNEL_SANITIZE += -Og --param=asan-instrumentation-with-call-threshold=0

$(EMULATOR)/emulated.a: $(call emulated,$(EMULATED_LIBRARY) $(EMULATOR_SOURCES) harness/check/operands_device.cu) \
                        $(call objects,$(wildcard harness/*/*.c))
	$(archive)

$(EMULATOR_TESTS): $(EMULATOR)/%: $(call emulated,tests/emulator/%.cpp) $(EMULATOR)/emulated.a
	$(call step,link) $(CXX) $(SANITIZE) -fopenmp $(filter %.o,$^) $(filter %.a,$^) -o $@ $(LDFLAGS) -lcmocka $(BLAS_LIBS) -lz

# Here the checker's kernels are only an instrument. The other tests run them under the sanitizers.
$(EMULATOR)/quick_checker.o: harness/check/operands_device.cu
	$(call emulator_compile,-O3 -include tests/emulator/cuda_on_cpu.h -x c++)

$(EMULATOR)/test_strategies: $(EMULATOR)/quick_checker.o
$(EMULATOR)/test_features: $(call objects,tests/support/exact_product.c tests/support/feature_cases.c)
$(EMULATOR)/test_batches: $(call objects,tests/support/exact_product.c tests/support/batch_cases.c)
$(EMULATOR)/test_8_bits: $(call objects,$(patsubst %,tests/support/%.c,exact_product batch_cases eight_bit_cases))
$(EMULATOR)/test_hopper_scheduler: $(call emulated,kernels/hopper/schedule.c)
$(EMULATOR)/test_training: $(call emulated,$(wildcard kernels/nn/*.cu) tests/support/checked_step.c tests/support/training.c \
                         $(patsubst %,bench/mlp/%.c,backend buffers host_kernels network product sgd_step step_check textbook trainer twin))

-include $(shell find $(EMULATOR) -name '*.d' 2>/dev/null)
