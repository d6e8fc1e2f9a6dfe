# libgemmlab_cublas.so, which `gemmlab exec` preloads. It goes into programs that bring their own cuBLAS, CUDA
# runtime and C++ library, so it loads none of these: it has no baselines, and private copies of the other two.

DROPIN := $(BUILD)/libgemmlab_cublas.so
DROPIN_OBJECTS := $(call objects,$(call sources,kernels/dropin))
DROPIN_REGISTRY := $(GENERATED)/dropin/registry.o
DROPIN_LINK := -shared -Wl,--version-script=kernels/dropin/exports.map,-z,defs,-z,nodelete $(LDFLAGS)

DROPIN_STRATEGY_LIST := $(call list_of,STRATEGY,$(filter-out cublas%,$(BUILT_STRATEGIES)))
$(eval $(call generate,dropin/strategy_list.h,DROPIN_STRATEGY_LIST))

$(DROPIN_REGISTRY): private C_FLAGS := -I$(GENERATED)/dropin $(C_FLAGS)
$(DROPIN_REGISTRY): kernels/core/registry.c $(GENERATED)/dropin/strategy_list.h $(GENERATED)/c_settings
	$(call step,cc) $(compile_c)

all: $(DROPIN)
$(DROPIN): $(DROPIN_OBJECTS) $(DROPIN_REGISTRY) $(BUILD)/libgemmlab.a kernels/dropin/exports.map
	$(call step,link) $(CC) $(DROPIN_LINK) $(filter %.o %.a,$^) -o $@ $(addprefix -L,$(CUDA_LIB_DIR)) -lcudart_static \
	  -l:libstdc++.a -static-libgcc -lm -ldl -lrt -lpthread && mkdir -p $(BUILD)/lib && ln -sfr $@ $(BUILD)/lib

-include $(DROPIN_OBJECTS:.o=.d) $(DROPIN_REGISTRY:.o=.d)

# ---- For tests/cli/test_exec.py ----

STAND_INS := $(BUILD)/tests/dropin
link_stand_in = $(call step,link) $(CC) $(C_FLAGS) $(filter %.c %.o %.a %.so.12 %.so.13,$^) -o $@ $(1) \
                  -Wl,-rpath,'$$ORIGIN' $(foreach folder,$(CUDA_LIB_DIR),-L$(folder) -Wl,-rpath,$(folder)) -lm -ldl -lpthread
CUDA_MAJOR := $(firstword $(subst ., ,$(CUDA_RELEASE)))

# cuBLAS on the CPU. The file is renamed, as in some Python wheels, and its symbols have the real versions.
$(STAND_INS)/libcublas-cpu.so.%: tests/dropin/cublas_on_cpu.c $(wildcard tests/dropin/*.h)
	@mkdir -p $(@D) && echo 'libcublas.so.$* { cublas*; };' > $@.map
	$(call link_stand_in,-shared -DMAJOR=$* -Wl$(comma)-soname=$(@F)$(comma)--version-script=$@.map)

# Only cublasLtMatmul is replaced. The descriptors are those of the real library, which need no GPU.
$(STAND_INS)/libcublasLt-cpu.so.%: tests/dropin/matmul_on_cpu.c $(wildcard tests/dropin/*.h)
	@mkdir -p $(@D) && echo 'libcublasLt.so.$* { cublas*; };' > $@.map
	$(call link_stand_in,-shared -Wl$(comma)-soname=$(@F)$(comma)--version-script=$@.map -lcublasLt)

$(STAND_INS)/gemm_client_%.so: tests/dropin/gemm_client.c $(STAND_INS)/libcublas-cpu.so.% $(wildcard tests/dropin/*.h)
	$(call link_stand_in,-shared)

$(STAND_INS)/matmul_client.so: tests/dropin/matmul_client.c $(STAND_INS)/libcublasLt-cpu.so.$(CUDA_MAJOR) \
                               $(wildcard tests/dropin/*.h)
	$(call link_stand_in,-shared -lcublasLt)

# The interposer itself, with the kernels and the CUDA runtime replaced.
$(STAND_INS)/lib/libgemmlab_cublas.so: $(DROPIN_OBJECTS) $(call objects,tests/dropin/card_on_cpu.c) $(BUILD)/libgemmlab.a \
                                       kernels/dropin/exports.map
	$(call link_stand_in,$(DROPIN_LINK))

-include $(wildcard $(BUILD)/tests/dropin/*.d)
.SECONDARY: $(addprefix $(STAND_INS)/libcublas-cpu.so.,12 13)
test: $(addprefix $(STAND_INS)/,gemm_client_12.so gemm_client_13.so matmul_client.so lib/libgemmlab_cublas.so)
