# The tables and figures in the README and the docs come from results/reference.

REFERENCE := $(sort $(patsubst %/,%,$(dir $(wildcard results/reference/*/*.csv))))
DOC_PAGES := $(wildcard README.md docs/*.md)
DOC_FIGURES = $(sort $(shell grep -ohE 'figures/[a-z0-9_]+\.svg\b' $(DOC_PAGES) /dev/null))

.PHONY: docs
docs: $(BUILD)/gemmlab ## renew the tables and figures in the README and docs/ from results/reference
	@$(BUILD)/gemmlab plot $(REFERENCE) $(DOC_PAGES:%=--markdown %)
	@$(RM) -r $(BUILD)/reference
	@$(BUILD)/gemmlab plot $(firstword $(REFERENCE)) --out $(BUILD)/reference
	@$(RM) -r docs/figures && mkdir docs/figures
	@for figure in $(DOC_FIGURES); do cp $(BUILD)/reference/$$figure docs/$$figure || exit; done
	@cksum $(sort $(wildcard $(firstword $(REFERENCE))/*.csv)) > docs/figures/drawn_from.txt
