# Linters. `make tidy/PATH` runs clang-tidy on one file.

# .ci/install-linters puts those that the system lacks in .linters. Older clangs cannot parse CUDA 13.
linter = $(or $(wildcard .linters/bin/$(1)),$(1)$(2))
CLANG_FORMAT ?= $(call linter,clang-format,-22)
CLANG_TIDY ?= $(call linter,clang-tidy,-22)
RUFF ?= $(call linter,ruff)
MYPY ?= $(call linter,mypy)

CODE := $(sort $(shell find kernels harness bench tests examples -type f ! -path "tests/fixtures/*" \
                 \( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.[ch]pp' \) 2>/dev/null))
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c %.cu %.cpp,$(CODE)))
CUDA_OBJECTS := $(call objects,$(filter %.cu,$(LIBRARY_SOURCES) $(PROGRAM_SOURCES) $(wildcard tests/gpu/test_*)))

# A part whose files need more sets TIDY_FLAGS on their targets.
TIDY_LANGUAGE.c := -std=c11 -D_GNU_SOURCE $(SYSTEM_INCLUDES)
TIDY_LANGUAGE.cpp := -std=c++20 $(SYSTEM_INCLUDES)
TIDY_LANGUAGE.cu := -std=c++20 -x cuda --cuda-host-only --cuda-gpu-arch=sm_90a --cuda-path=$(CUDA_ROOT) \
                    -Wno-unknown-cuda-version $(SYSTEM_INCLUDES) \
                    $(addprefix -isystem ,$(wildcard $(CUDA_INCLUDE_DIR)/cccl))

.PHONY: lint format lint-format lint-includes lint-python lint-shell lint-nvcc $(TIDY_TARGETS)
lint: lint-format lint-includes lint-python lint-shell lint-nvcc $(TIDY_TARGETS) ## formatters, linters and nvcc's warnings

format: ## rewrite the sources in the project's format
	@$(CLANG_FORMAT) -i $(CODE)
	$(RUFF) format .

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(CODE)

lint-includes:
	@scripts/check_includes.sh

lint-python:
	$(RUFF) check .
	$(RUFF) format --check .
	$(MYPY) plots

lint-shell:
	shellcheck .ci/* $(shell find scripts tests -name '*.sh')

lint-nvcc: $(CUDA_OBJECTS)
	@grep -HE 'warning|Potential Performance Loss' $(CUDA_OBJECTS:.o=.log); test $$? = 1

$(TIDY_TARGETS): tidy/%: | $(GENERATED_HEADERS)
	@echo '  tidy  $*'; $(CLANG_TIDY) --quiet $* -- $(TIDY_FLAGS) $(TIDY_LANGUAGE$(suffix $*)) $(INCLUDES) $(CPPFLAGS)
