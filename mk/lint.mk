# Linters. `make tidy/PATH` runs clang-tidy on one file.

first_command = $(firstword $(foreach name,$(1),$(shell command -v $(name))) $(1))
CLANG_FORMAT ?= $(call first_command,clang-format-22 clang-format)
CLANG_TIDY ?= $(call first_command,clang-tidy-22 clang-tidy)

CODE := $(sort $(shell find kernels harness bench tests examples -type f \
                 \( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.[ch]pp' \) 2>/dev/null))
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c %.cu %.cpp,$(CODE)))
CUDA_OBJECTS := $(call objects,$(filter %.cu,$(LIBRARY_SOURCES) $(PROGRAM_SOURCES) $(wildcard tests/gpu/test_*)))

# A part whose files need more sets TIDY_FLAGS on their targets.
TIDY_LANGUAGE.c := -std=c11 -D_GNU_SOURCE $(SYSTEM_INCLUDES)
TIDY_LANGUAGE.cpp := -std=c++20 $(SYSTEM_INCLUDES)
TIDY_LANGUAGE.cu := -std=c++20 -x cuda --cuda-host-only --cuda-gpu-arch=sm_90a --cuda-path=$(CUDA_ROOT) \
                    -Wno-unknown-cuda-version $(SYSTEM_INCLUDES) \
                    $(addprefix -isystem ,$(wildcard $(CUDA_INCLUDE_DIR)/cccl))

.PHONY: lint format lint-format lint-python lint-shell lint-nvcc $(TIDY_TARGETS)
lint: lint-format lint-python lint-shell lint-nvcc $(TIDY_TARGETS) ## formatters, linters and nvcc's warnings

format: ## rewrite the sources in the project's format
	@$(CLANG_FORMAT) -i $(CODE)
	ruff format .

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(CODE)

lint-python:
	ruff check .
	ruff format --check .
	mypy plots

lint-shell:
	shellcheck .ci/run $(shell find scripts tests -name '*.sh')

lint-nvcc: $(CUDA_OBJECTS)
	@grep -HE 'warning|Potential Performance Loss' $(CUDA_OBJECTS:.o=.log); test $$? = 1

$(TIDY_TARGETS): tidy/%: | $(GENERATED_HEADERS)
	@echo '  tidy  $*'; $(CLANG_TIDY) --quiet $* -- $(TIDY_FLAGS) $(TIDY_LANGUAGE$(suffix $*)) $(INCLUDES) $(CPPFLAGS)
