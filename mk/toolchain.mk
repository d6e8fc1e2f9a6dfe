# Where CUDA is, which cards to build for, and the compilers' flags.

BUILD := build
PYTHON ?= python3

comma := ,
quote = '$(subst ','\'',$(1))'

NVCC ?= $(firstword $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc)) $(shell command -v nvcc) \
                    $(wildcard /usr/local/cuda/bin/nvcc) nvcc)
NVCC := $(NVCC)
NVCC_PATH := $(shell command -v $(NVCC))
CC_LAUNCHER ?= $(NVCC_LAUNCHER)
CUDA_RELEASE := $(if $(NVCC_PATH),$(shell $(NVCC) --version | sed -n 's/.*release .*, V//p'))
CUDA_ROOT := $(abspath $(dir $(realpath $(NVCC_PATH)))..)
CUDA_HOME ?= $(CUDA_ROOT)

# NVIDIA's and conda's toolkits keep these under their own root; Debian's, where the compiler looks anyway.
folder_with = $(filter-out /usr/include /usr/lib /usr/lib64, \
                $(patsubst %/$(1),%,$(firstword $(wildcard $(patsubst %,$(CUDA_ROOT)/%/$(1),$(2))))))
CUDA_INCLUDE_DIR := $(call folder_with,cuda_runtime_api.h,include targets/*/include)
CUDA_LIB_DIR := $(call folder_with,libcudart.so,lib64 targets/*/lib lib)

# A card that is newer than nvcc, like no card, gets the portable build, whose PTX its driver can compile.
PORTABLE_ARCHS := 80 90a
known_archs = $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code 2>/dev/null))
present_archs = $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                        sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p')
native_archs = $(or $(foreach arch,$(present_archs),$(or $(filter $(arch),$(known_archs)),80)),$(PORTABLE_ARCHS))
asked_archs = $(subst sm_,,$(subst .,,$(subst $(comma), ,$(filter-out native,$(ARCH)))))
# wgmma exists only in Hopper's own instruction set, sm_90a.
ARCHS := $(shell printf '%s\n' $(patsubst 90,90a,$(or $(asked_archs),$(native_archs))) | sort -uV)
# Other cards compile PTX: that of the oldest architecture, and of the newest. Hopper's runs on no other card, so
# sm_80's stands in for it.
PLAIN_ARCHS := $(filter-out %a,$(ARCHS))
newest_ptx = $(lastword $(shell printf '%s\n' $(ARCHS:%a=80) | sort -V))
PTX_ARCHS := $(if $(PLAIN_ARCHS),$(sort $(firstword $(PLAIN_ARCHS)) $(newest_ptx)))
GENCODE := $(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
           $(foreach arch,$(PTX_ARCHS),-gencode arch=compute_$(arch),code=compute_$(arch))

# Expands to nothing, or stops make. Only recipes that need the toolkit use it.
check_toolkit = \
  $(if $(NVCC_PATH),,$(error $(NVCC) was not found. Install CUDA Toolkit 12.4 or later, or set CUDA_HOME)) \
  $(if $(filter 9.% 10.% 11.% 12.0.%,$(CUDA_RELEASE)),$(error CUDA $(CUDA_RELEASE) is too old: use 12.4 or later)) \
  $(if $(filter-out $(known_archs),$(ARCHS:a=)),$(error ARCH is '$(ARCH)'; this nvcc knows $(known_archs)))

INCLUDES := -I. -Ikernels -I$(BUILD)/generated
SYSTEM_INCLUDES := $(addprefix -isystem ,$(CUDA_INCLUDE_DIR))
C_FLAGS := -std=c11 -D_GNU_SOURCE -O2 -fPIC -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror) $(INCLUDES) \
           $(SYSTEM_INCLUDES) $(CPPFLAGS) $(CFLAGS)
# Register budgets are tuned to CUDA 13's assembler; CUDA 12's spills a word here and there.
WARN_SPILLS := $(if $(filter 12.%,$(CUDA_RELEASE)),,-Xptxas -warn-spills)
CUDA_FLAGS := -std=c++20 -O3 -Xcompiler -fPIC,-Wall $(WARN_SPILLS) $(GENCODE) $(INCLUDES) $(NVCCFLAGS)
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

# Jansson is optional: `make JSON_LIBS=` builds without it.
ifeq ($(origin JSON_LIBS),undefined)
JSON_LIBS := $(shell $(CC) $(CPPFLAGS) -include jansson.h -E - </dev/null >/dev/null 2>&1 && echo -ljansson)
endif
BLAS_LIBS ?= -lopenblas
CUDA_LIBS := $(foreach folder,$(CUDA_LIB_DIR),-L$(folder) -Wl,-rpath,$(folder)) \
             -lcublas -lcublasLt -lcudart -lstdc++ -lm -lpthread
PROGRAM_LIBS := -fopenmp $(LDFLAGS) $(CUDA_LIBS) $(BLAS_LIBS) $(JSON_LIBS) -lz -ldl
