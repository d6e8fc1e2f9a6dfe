# `make help` lists the targets and settings. The rules are in mk/, one topic a file.

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS) $(shell echo "$$MAKEFLAGS")),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: FORCE in-turn

# Make hands its command line on to every recipe, and would expand a $(...) in these users' paths as it did.
unexport $(foreach name,KERNEL SHAPES RESULTS BASE,$(if $(filter command,$(origin $(name))),$(name)))

# Goals that change the machine, or want it to themselves, run in the order given.
SOLITARY_GOALS := setup clean bench plots docs regress test test-gpu

ifneq ($(and $(word 2,$(MAKECMDGOALS)),$(filter $(SOLITARY_GOALS),$(MAKECMDGOALS))),)
$(MAKECMDGOALS): in-turn
	@:
in-turn:
	@for goal in $(MAKECMDGOALS); do $(MAKE) $$goal || exit; done
else
FIRST_PARTS := mk/toolchain.mk mk/build.mk mk/test.mk
include $(FIRST_PARTS) $(filter-out $(FIRST_PARTS),$(sort $(wildcard mk/*.mk)))
endif
