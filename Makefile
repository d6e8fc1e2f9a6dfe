BUILD ?= build
NVCC ?= nvcc
CUDA_HOME ?= $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
ARCH ?= 80 90a

GENCODE := $(foreach arch,$(ARCH),-gencode arch=compute_$(arch),code=sm_$(arch)) \
           $(foreach arch,$(firstword $(filter-out %a,$(ARCH))),-gencode arch=compute_$(arch),code=compute_$(arch))
INCLUDES := -I. -Ikernels -I$(BUILD)/generated
C_FLAGS := -std=c11 -D_GNU_SOURCE -O2 -fPIC -Wall -Wextra $(INCLUDES) -isystem $(CUDA_HOME)/include $(CFLAGS)
CUDA_FLAGS := -std=c++20 -O3 -Xcompiler -fPIC,-Wall -Xptxas -warn-spills $(GENCODE) $(INCLUDES) $(NVCCFLAGS)
CUDA_LIBS := -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64 -lcublas -lcublasLt -lcudart -lstdc++ -lm -lpthread

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cu' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/%.o,$(1))
LIBRARY_SOURCES := $(filter-out kernels/cpu/%,$(call sources,kernels))
PROGRAM_SOURCES := $(call sources,kernels/cpu harness bench)
STRATEGIES := $(basename $(notdir $(call sources,kernels/gemm)))

.PHONY: all FORCE
all: $(BUILD)/libgemmlab.a $(BUILD)/gemmlab

$(BUILD)/generated/strategy_list.h: FORCE
	@mkdir -p $(@D)
	@printf 'STRATEGY(%s)\n' $(STRATEGIES) > $@.new; cmp -s $@.new $@ || cp $@.new $@

$(BUILD)/kernels/registry.c.o: $(BUILD)/generated/strategy_list.h
$(call objects,$(PROGRAM_SOURCES)): C_FLAGS += -fopenmp

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(NVCC_LAUNCHER) $(NVCC) $(CUDA_FLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

$(BUILD)/libgemmlab.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/gemmlab: $(call objects,$(PROGRAM_SOURCES)) $(BUILD)/libgemmlab.a
	$(CC) -fopenmp $^ -o $@ $(CUDA_LIBS) -lopenblas -lz -ldl

-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY_SOURCES) $(PROGRAM_SOURCES)))
