# Tests are found by their place. Another part adds programs to TEST_PROGRAMS or GPU_TEST_PROGRAMS.

test_programs = $(patsubst %,$(BUILD)/%,$(basename $(sort $(wildcard $(1)))))
sanitized = $(patsubst %,$(BUILD)/sanitized/%.o,$(1))

UNIT_TESTS := $(call test_programs,tests/unit/test_*.c)
SANITIZED_TESTS := $(call test_programs,tests/sanitized/test_*.c)
GPU_C_TESTS := $(call test_programs,tests/gpu/test_*.c)
GPU_CUDA_TESTS := $(call test_programs,tests/gpu/test_*.cu)
TEST_PROGRAMS += $(UNIT_TESTS) $(SANITIZED_TESTS)
GPU_TEST_PROGRAMS += $(GPU_C_TESTS) $(GPU_CUDA_TESTS)

SUPPORT_SOURCES := $(call sources,tests/support)
TESTED_OBJECTS := $(filter-out $(BUILD)/bench/main.c.o,$(PROGRAM_OBJECTS)) $(call objects,$(SUPPORT_SOURCES))
SANITIZED_OBJECTS := $(call sanitized,$(filter-out bench/main.c,$(filter %.c,$(PROGRAM_SOURCES))))
TESTED_ARCHIVES := $(BUILD)/tests/tested.a $(BUILD)/libgemmlab.a

$(BUILD)/sanitized/%.c.o: %.c $(GENERATED)/c_settings | $(GENERATED_HEADERS)
	$(call step,cc) $(compile_c) $(SANITIZE)

$(BUILD)/tests/tested.a: $(TESTED_OBJECTS) $(GENERATED)/link_settings
	$(archive)

$(BUILD)/tests/sanitized.a: $(SANITIZED_OBJECTS) $(GENERATED)/link_settings
	$(archive)

link_test = $(call step,link) $(CC) -Wl,--start-group $^ -Wl,--end-group -o $@ $(PROGRAM_LIBS)

$(UNIT_TESTS): %: %.c.o $(TESTED_ARCHIVES)
	$(link_test) -lcmocka

# The linker takes each object from the first archive that has it, so host code comes with the sanitizers.
$(SANITIZED_TESTS): $(BUILD)/%: $(BUILD)/sanitized/%.c.o $(BUILD)/tests/sanitized.a $(TESTED_ARCHIVES)
	$(link_test) -lcmocka $(SANITIZE)

$(GPU_C_TESTS): %: %.c.o $(TESTED_ARCHIVES)
	$(link_test)

$(GPU_CUDA_TESTS): %: %.cu.o $(TESTED_ARCHIVES)
	$(link_test)

-include $(wildcard $(addprefix $(BUILD)/,tests/unit/*.d tests/gpu/*.d tests/support/*.d sanitized/tests/*/*.d)) \
         $(SANITIZED_OBJECTS:.o=.d)

TEST_ENVIRONMENT = BUILD=$(BUILD) NVCC=$(NVCC) GEMMLAB=$(call quote,$(abspath $(BUILD))/gemmlab)

.PHONY: test test-gpu gpu-tests pins
.SECONDEXPANSION:
# The longest tests start first.
test: all $$(TEST_PROGRAMS) ## the tests that need no GPU; ONLY=word picks files by name
	@$(TEST_ENVIRONMENT) $(PYTHON) tests/run.py --only '$(ONLY)' $(EMULATOR_TESTS) $(wildcard tests/cli/test_*.py) \
	  $(filter-out $(EMULATOR_TESTS),$(TEST_PROGRAMS))

gpu-tests: all $$(GPU_TEST_PROGRAMS)

test-gpu: gpu-tests ## the tests that need a GPU
	@$(TEST_ENVIRONMENT) tests/gpu/run.sh $(PARTS)

pins: $(BUILD)/tests/unit/test_best_choices ## renew the record of what `best` chooses, which a test holds it to
	@$< --print > tests/fixtures/best_choices.csv
