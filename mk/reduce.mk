# The reductions on the emulator. CUB runs on a card only.
$(EMULATOR)/test_reduce: $(call emulated,$(filter-out %/cub.cu,$(wildcard kernels/reduce/strategies/*.cu)) \
                                         harness/check/reduce_device.cu tests/support/reduce_trials.c tests/support/faulty_reductions.cu)
