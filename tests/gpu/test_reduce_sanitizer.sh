#!/bin/sh
# The reductions are clean under compute-sanitizer, and the unrolled last warp is not. That fault can give the
# right sum by luck, so on a card it is the sanitizer that must find it.
program=${BUILD:-build}/tests/gpu/test_reduce
command -v compute-sanitizer > /dev/null || { echo "skipped: compute-sanitizer is not installed"; exit 77; }
"$program" short || exit

for tool in memcheck racecheck; do
  compute-sanitizer --tool $tool --error-exitcode 1 "$program" short || exit 1
done
compute-sanitizer --tool racecheck "$program" unrolled_last_warp | grep -q 'Race reported' ||
  { echo "racecheck did not report the unrolled last warp"; exit 1; }
