# Measuring. Paths are taken as typed, so that make and the shell expand nothing in them.

RESULTS ?= results/latest
BASE ?= main
as_typed = $(call quote,$(value $(1)))

.PHONY: bench plots regress
bench: $(BUILD)/gemmlab ## check, time and plot everything; KERNEL=mine.cu judges a kernel of your own
	@scripts/bench.sh $(BUILD)/gemmlab $(call as_typed,RESULTS) $(call as_typed,KERNEL) \
	  $(if $(value SHAPES),--shapes $(call as_typed,SHAPES)) $(ARGS)

plots: $(BUILD)/gemmlab ## draw the figures and the report again from saved CSV
	@$(BUILD)/gemmlab plot $(call as_typed,RESULTS)

regress: $(BUILD)/gemmlab ## time the working tree against its merge base with BASE
	+@ARCH='$(ARCHS)' scripts/regress.sh $(BUILD) $(call as_typed,BASE) $(ARGS)
