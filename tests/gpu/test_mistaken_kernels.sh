#!/bin/bash
# Users' kernels with one mistake each: `run` gives them no time, exits 1, and says what is wrong. Compiling
# takes most of the time, so each file holds six kernels, one in each type.
set -u
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The run's sizes | type | mistake | what its rows must say. Each run lists all six types, in order.
table='64|f32|FLUSHES_SMALL_SUMS|near 1e-4.*wrong at any scale
64|f64|ONE_NAN|C\[37\]\[5\] is NaN and should be
64|i32|DOES_NOTHING|the output is unwritten
64|tf32|SWAPS_M_AND_N|M and N swapped
64|f16|TRANSPOSES_C|C is written transposed
64|bf16|ADDS_INTO_C|it reads C
64,64x64x4096|f32|ROUNDS_TO_TF32|about 11 bits of precision
64,64x64x4096|f64|WRITES_PAST_C|guard band.*element 1 past the end of C
64,64x64x4096|i32|WRITES_INTO_A|changed its input A
64,64x64x4096|tf32|REPLAYS_ITS_ANSWER|the timed output is stale
64,64x64x4096|f16|SUMS_IN_F16|keeps its sums in f32|sums in a narrower type
64,64x64x4096|bf16|PRIVATE_STREAM|not on the stream that was passed in
1000|f32|STOPS_AFTER_THREE_CALLS|the timed output is wrong
1000|f64|DROPS_K_TAIL|K tail is dropped.*only the first (992|256) of its
1000|i32|GRID_ROUNDED_DOWN|edge of C is unwritten, past its first (992|128) rows
1000|tf32|LACKS_BARRIER|change between calls.*compute-sanitizer --tool racecheck
1000|f16|NONE|
1000|bf16|NONE|'

for sizes in $(cut -d'|' -f1 <<<"$table" | uniq); do
  mkdir "$work/$sizes"
  printf '#define MISTAKES %s\n#include "%s"\n' "$(grep "^$sizes|" <<<"$table" | cut -d'|' -f3 | paste -sd,)" \
    "$PWD/tests/gpu/mistaken_kernel.cu" >"$work/$sizes/mine.cu"
  (cd "$work/$sizes" && "$GEMMLAB" run --kernel-file mine.cu --kernels best --sizes "$sizes" --cache warm \
    --out rows.csv >screen.txt 2>&1; echo $? >status) &
done
wait

failures=0
fail() {
  echo "FAILED $mistake: $1"
  failures=$((failures + 1))
}

while IFS='|' read -r sizes type mistake words; do
  run=$work/$sizes
  rows=$(grep "^mine,$type," "$run/rows.csv") || { fail "no row: $(cat "$run/screen.txt")"; continue; }
  echo "$rows"
  grep "^best,$type," "$run/rows.csv" | grep -q ,warm,ok, || fail "the strategy beside it has no time"
  if [ "$mistake" = NONE ]; then
    grep -qv ,warm,ok, <<<"$rows" && fail "a right kernel has no time"
    continue
  fi
  [ "$(cat "$run/status")" = 1 ] || fail "the exit status is not 1"
  grep -qv ,warm,wrong,,,, <<<"$rows" && fail "a row is not wrong, or has a time"
  grep -Eqv "$words" <<<"$rows" && fail "a row does not say '$words'"
  grep -qv "Smallest failing shape.*Rerun: .*--kernel-file.*mine.cu" <<<"$rows" && fail "a row has no rerun command"
  grep -Eq "$words" "$run/screen.txt" || fail "the screen does not say '$words'"
done <<<"$table"
[ "$failures" = 0 ]
