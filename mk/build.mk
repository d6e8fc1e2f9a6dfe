# The library and the program. Sources are found by their place: no list is kept by hand.

VERSION := $(shell sed -n 's/.*define GEMMLAB_VERSION "\(.*\)"/\1/p' kernels/gemmlab.h)
SONAME := libgemmlab.so.0
COMMIT := $(or $(shell cat COMMIT 2>/dev/null || \
                       { test -e .git && git describe --always --dirty --abbrev=12 --exclude='*'; }),unknown)
GENERATED := $(BUILD)/generated

sources = $(sort $(shell find $(1) -name '[!.]*.c' -o -name '[!.]*.cu' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/%.o,$(1))
stems = $(basename $(notdir $(1)))

# A strategy's kernels are in its own file, and in any kernels/FOLDER/NAME_*.cu.
ALL_STRATEGIES := $(call stems,$(call sources,kernels/gemm))
kernels_of = $(foreach name,$(1),$(wildcard kernels/gemm/$(name).c kernels/gemm/$(name).cu) \
               $(filter-out kernels/gemm/%,$(wildcard kernels/*/$(name)_*.cu $(if $(filter mma_sync,$(name)),kernels/mma/*.cu))))
ALL_TYPES := $(shell sed -n 's/^.define TYPE_\(\w*\) .*/\L\1/p' kernels/common/type_bits.h 2>/dev/null)
# $(call chosen,SETTING,CHOICES) gives the choices that the setting names, or all of them.
named = $(subst $(comma), ,$($(1)))
chosen = $(if $(filter-out $(2),$(named)),$(error $(1) takes: $(2)),$(filter $(or $(named),%),$(2)))
BUILT_STRATEGIES := $(sort $(call chosen,STRATEGIES,$(ALL_STRATEGIES)) $(filter cublas%,$(ALL_STRATEGIES)) \
                           $(if $(filter batch_wgmma,$(call named,STRATEGIES)),batch_tiled))
BUILT_TYPES := $(call chosen,TYPES,$(ALL_TYPES))
TYPE_FLAG := $(if $(TYPES),-DGEMMLAB_BUILT_TYPES='(0$(shell printf '|TYPE_%s' $(BUILT_TYPES) | tr a-z A-Z))')
LEFT_OUT := $(filter-out $(call kernels_of,$(BUILT_STRATEGIES)),$(call kernels_of,$(ALL_STRATEGIES))) \
            $(patsubst %,kernels/mma/%.cu,$(filter-out $(BUILT_TYPES),$(ALL_TYPES)))

OTHER_JSON_READER := $(if $(JSON_LIBS),harness/workload/no_json.c,harness/workload/json/%)
PROGRAM_SOURCES := $(filter-out $(OTHER_JSON_READER),$(call sources,kernels/cpu kernels/nn kernels/reduce harness bench))
LIBRARY_SOURCES := $(filter-out $(PROGRAM_SOURCES) $(LEFT_OUT) kernels/dropin/%,$(call sources,kernels))
# Make starts jobs in this order. The longest go first, so that no core is left with one at the end.
SLOW_SOURCES := $(filter kernels/mma/%.cu kernels/gemm/split_%.cu kernels/gemm/wgmma%.cu kernels/hopper/%.cu,$(LIBRARY_SOURCES))
LIBRARY_OBJECTS := $(call objects,$(SLOW_SOURCES) $(filter-out $(SLOW_SOURCES),$(LIBRARY_SOURCES)))
PROGRAM_OBJECTS := $(call objects,$(PROGRAM_SOURCES)) $(GENERATED)/build_info.o

.PHONY: all clean
all: $(BUILD)/libgemmlab.a $(BUILD)/libgemmlab.so $(BUILD)/gemmlab ## the program and the libraries

clean: ## remove the build folder
	$(RM) -r $(BUILD)

# $(call step,WHAT) starts a recipe line: it makes the target's folder, and names the step. V=1 shows commands.
step = $(if $(filter 1,$(V)),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);

# ---- Generated files ----

# $(call generate,FILE,VARIABLE) keeps FILE equal to the variable, and touches it only when that changes.
same = $(and $(findstring x$(strip $(1)),x$(strip $(2))),$(findstring x$(strip $(2)),x$(strip $(1))))
define generate
$(GENERATED)/$(1): $$(if $$(call same,$$(file <$(GENERATED)/$(1)),$$($(2))),,FORCE)
	@$$(check_toolkit) mkdir -p $$(@D) && printf '%s\n' $$(call quote,$$($(2))) > $$@
endef

list_of = $(patsubst %,$(1)(%),$(call stems,$(2)))
STRATEGY_LIST := $(call list_of,STRATEGY,$(BUILT_STRATEGIES))
CPU_STRATEGY_LIST := $(call list_of,STRATEGY,$(wildcard kernels/cpu/cpu_*.c))
REDUCTION_LIST := $(call list_of,STRATEGY,$(call sources,kernels/reduce/strategies))
BUILD_INFO_HEADER := extern const char build_commit[], build_nvcc[], build_cuda_home[], build_arch[];
BUILD_INFO := const char build_commit[] = "$(COMMIT)", build_nvcc[] = "$(abspath $(NVCC_PATH))", \
              build_cuda_home[] = "$(CUDA_ROOT)", build_arch[] = "$(ARCHS)";
PUBLIC_FUNCTIONS := $(sort $(shell grep -oP '\bgemmlab_\w+(?=\x28)' kernels/gemmlab.h))
EXPORTS := { global: $(PUBLIC_FUNCTIONS:%=%;) local: *; };
C_SETTINGS := $(CC) $(C_FLAGS)
CUDA_SETTINGS := $(CUDA_ROOT) $(CUDA_RELEASE) $(CUDA_FLAGS)
LINK_SETTINGS := $(PROGRAM_LIBS) $(LIBRARY_SOURCES) $(PROGRAM_SOURCES)

$(eval $(call generate,strategy_list.h,STRATEGY_LIST))
$(eval $(call generate,cpu_strategy_list.h,CPU_STRATEGY_LIST))
$(eval $(call generate,reduce_strategy_list.h,REDUCTION_LIST))
$(eval $(call generate,build_info.h,BUILD_INFO_HEADER))
$(eval $(call generate,build_info.c,BUILD_INFO))
$(eval $(call generate,exports.map,EXPORTS))
$(eval $(call generate,c_settings,C_SETTINGS))
$(eval $(call generate,cuda_settings,CUDA_SETTINGS))
$(eval $(call generate,type_settings,BUILT_TYPES))
$(eval $(call generate,link_settings,LINK_SETTINGS))
GENERATED_HEADERS := $(addprefix $(GENERATED)/,strategy_list.h cpu_strategy_list.h reduce_strategy_list.h build_info.h)

# ---- Compiling ----

compile_c = $(CC_LAUNCHER) $(CC) $(C_FLAGS) $(if $(filter $(LIBRARY_SOURCES) kernels/dropin/%,$<),,-fopenmp) -MMD -MP -c $< -o $@

$(BUILD)/%.c.o: %.c $(GENERATED)/c_settings | $(GENERATED_HEADERS)
	$(call step,cc) $(compile_c)

$(GENERATED)/build_info.o: $(GENERATED)/build_info.c $(GENERATED)/c_settings
	$(call step,cc) $(compile_c)

# nvcc's remarks are kept for `make lint`: ptxas reports a lost optimisation only there.
$(BUILD)/%.cu.o: %.cu $(GENERATED)/cuda_settings | $(GENERATED_HEADERS)
	$(call step,nvcc) $(NVCC_LAUNCHER) $(NVCC) $(CUDA_FLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@ 2> $(@:.o=.log); \
	  status=$$?; cat $(@:.o=.log) >&2; exit $$status

$(LIBRARY_OBJECTS): $(GENERATED)/type_settings
$(LIBRARY_OBJECTS): private C_FLAGS += $(TYPE_FLAG)
# What serves only the types that are left out is never referenced: nvcc's warning 177.
$(LIBRARY_OBJECTS): private CUDA_FLAGS += $(TYPE_FLAG) $(if $(TYPES),-diag-suppress=177)

-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(PROGRAM_OBJECTS))

# ---- Linking ----

archive = $(call step,ar) $(RM) $@ && $(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/libgemmlab.a: $(LIBRARY_OBJECTS) $(GENERATED)/link_settings
	$(archive)

$(BUILD)/libgemmlab.so: $(LIBRARY_OBJECTS) $(GENERATED)/exports.map $(GENERATED)/link_settings
	$(call step,link) $(CC) -shared -Wl,-soname,$(SONAME),--version-script=$(GENERATED)/exports.map,-z,defs \
	  $(LIBRARY_OBJECTS) -o $@ $(LDFLAGS) $(CUDA_LIBS) && ln -sf $(@F) $(BUILD)/$(SONAME)

# The build folder is laid out like an install, so the program finds its files in the same way in both.
SHARED_FOLDERS := plots bench/suites examples
$(BUILD)/include/gemmlab.h:
	@mkdir -p $(@D) $(BUILD)/share/gemmlab
	@ln -sfr $(SHARED_FOLDERS) $(BUILD)/share/gemmlab && ln -sfr kernels/gemmlab.h $(@D)

# Users' kernels are loaded into the program, and may call the library's public functions.
$(BUILD)/gemmlab: $(PROGRAM_OBJECTS) $(BUILD)/libgemmlab.a | $(BUILD)/include/gemmlab.h
	$(call step,link) $(CC) $^ -o $@ $(PUBLIC_FUNCTIONS:%=-Wl,--export-dynamic-symbol=%) $(PROGRAM_LIBS)
