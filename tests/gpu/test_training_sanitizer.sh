#!/bin/sh
# The training kernels are clean under compute-sanitizer.
program=${BUILD:-build}/tests/gpu/test_training
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
command -v compute-sanitizer >/dev/null || { echo "skipped: compute-sanitizer is not installed"; exit 77; }
for tool in memcheck racecheck; do
  compute-sanitizer --tool $tool --error-exitcode 1 "$program" short || exit 1
done
