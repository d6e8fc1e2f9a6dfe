#!/bin/bash
# Users' kernel files with one mistake each: `run` gives them no time, exits 1, and says what is wrong.
set -u
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# mistake | types | sizes | what the output must say
table='NONE|f32,f16|100|
DOES_NOTHING|f32|64|the output is unwritten
FLUSHES_SMALL_SUMS|f32|64|near 1e-4.*wrong at any scale
ONE_NAN|f32|64|C\[37\]\[5\] is NaN and should be
GRID_ROUNDED_DOWN|f32|1000|edge of C is unwritten, past its first 992 rows
DROPS_K_TAIL|f32|1000|K tail is dropped.*first 992 of its 1000
SWAPS_M_AND_N|f32|64|M and N swapped
TRANSPOSES_C|f32|64|C is written transposed
ADDS_INTO_C|f32|64|it reads C
WRITES_PAST_C|f32|64|guard band.*element 1 past the end of C
WRITES_INTO_A|f32|64|changed its input A
ROUNDS_TO_TF32|f32|64,64x64x4096|about 11 bits of precision
STOPS_AFTER_THREE_CALLS|f32|64|the timed output is wrong
REPLAYS_ITS_ANSWER|f32|64|the timed output is stale
PRIVATE_STREAM|f32|64|not on the stream that was passed in
LACKS_BARRIER|f32|512|change between calls.*compute-sanitizer --tool racecheck
SUMS_IN_F16|f16|256|f16 keeps its sums in f32'

while IFS='|' read -r mistake types sizes _; do
  run=$work/$mistake
  ("$GEMMLAB" run --kernel-file tests/gpu/mistaken_kernel.cu --nvcc-flag "-DMISTAKE=$mistake" --kernels flat_naive \
    --types "$types" --sizes "$sizes" --cache warm --out "$run.csv" >"$run.txt" 2>&1; echo $? >"$run.status") </dev/null &
done <<<"$table"
wait

failures=0
fail() {
  echo "FAILED $1: $2"
  failures=$((failures + 1))
}

while IFS='|' read -r mistake _ _ words; do
  run=$work/$mistake
  rows=$(grep ^mistaken_kernel, "$run.csv") || { fail "$mistake" "no row: $(cat "$run.txt")"; continue; }
  echo "$rows"
  if [ "$mistake" = NONE ]; then
    [ "$(cat "$run.status")" = 0 ] || fail NONE "the exit status is not 0: $(cat "$run.txt")"
    continue
  fi
  [ "$(cat "$run.status")" = 1 ] || fail "$mistake" "the exit status is not 1"
  grep -qv ',wrong,,,,' <<<"$rows" && fail "$mistake" "a row is not wrong, or has a time"
  grep -qv "$words" <<<"$rows" && fail "$mistake" "a row does not say '$words'"
  grep -qv "Smallest failing shape.*Rerun: .*--kernel-file.*$mistake" <<<"$rows" && fail "$mistake" "no rerun command"
  grep -q "$words" "$run.txt" || fail "$mistake" "the screen does not say '$words'"
  grep -q '^flat_naive,.*,ok,' "$run.csv" || fail "$mistake" "the strategy beside it has no time"
done <<<"$table"
[ "$failures" = 0 ]
