# A target with `## text` after it is listed by `make help`.

define SETTINGS_HELP

Settings, as in `make bench RESULTS=out`:
  ARCH       compute capabilities, such as 86 or "80 90". Default: the cards present, else "80 90"
  STRATEGIES build only these and cuBLAS's, such as wgmma,small: for quick work on one kernel
  TYPES      the same for element types, such as bf16,f16
  CUDA_HOME  the CUDA Toolkit, if its nvcc is not the one on PATH
  BUILD      the build folder (build)
  RESULTS    where bench writes and plots reads (results/latest)
  KERNEL     .cu files of your own, for bench
  SHAPES     a shapes file, for bench
  BASE       the branch or commit that regress compares with (main)
  ARGS       more options for bench's `gemmlab run`, or for regress's `gemmlab gate`
  PREFIX     where install puts things (/usr/local); DESTDIR goes in front of it
  V=1        show whole commands
  WERROR=1   make the C compiler's warnings errors
  CFLAGS, CPPFLAGS, NVCCFLAGS, LDFLAGS, BLAS_LIBS, NVCC_LAUNCHER (such as ccache)
endef

.PHONY: help setup
help: export SETTINGS_HELP := $(SETTINGS_HELP)
help: ## this list
	@echo Targets:
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' mk/*.mk | sort | awk -F'\t' '{printf "  %-10s %s\n", $$1, $$2}'
	@printf '%s\n' "$$SETTINGS_HELP"

setup: ## install the system packages that are missing
	@CC=$(call quote,$(CC)) CPPFLAGS=$(call quote,$(CPPFLAGS) $(CFLAGS)) scripts/setup.sh
