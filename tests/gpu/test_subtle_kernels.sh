#!/bin/bash
# Users' kernels that are wrong only under some conditions: each is caught and its cause named, and its corrected
# twin passes.
set -u
info=$("$GEMMLAB" info --device 0 2>&1) || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# mistake | exit status | command | what the output must say
table='WAITS_ONE_STAGE_SHORT|1|run --sizes 128|caches are cold|change between calls
NEEDS_NAN_IN_C|1|run --sizes 128|right only if C starts as NaN
STALE_SHARED_MEMORY|1|run --sizes 100|uninitialised shared memory
COLUMN_MAJOR|1|run --sizes 128|right in column-major order
WHOLE_TILES_WITH_BETA|1|run --sizes 128|--multiples 16x16x1. Besides, it reads C
LEAKS_NAN|0|run --sizes 128|did not try mine on NaN.*gemmlab check --kernel-file mine.cu
LEAKS_NAN|1|check --sizes 40x56x20 --inputs not_finite|C holds NaN or Inf where it should not
ADDS_ATOMICALLY|0|check --sizes 40x56x2000 --inputs hard|flushes subnormal values.* 36 right, 0 failed, 0 skipped'
if grep -Eq 'compute capability +(9|[1-9][0-9])\.' <<<"$info"; then
  table+='
READS_BEFORE_WAIT|1|run --sizes 128|starts before the kernel ahead of it has finished
CLEARS_C_BEFORE_WAIT|1|check --sizes 128 --inputs uniform|starts before the kernel ahead of it has finished
RESETS_COUNTER_BEFORE_WAIT|1|run --sizes 128|when calls follow each other'
else
  echo "skipped the mistakes in dependent launch, which this card lacks"
fi
if command -v compute-sanitizer >/dev/null; then
  table+=$'\nREADS_PAST_A|9|run --sizes 33x65x17 --profile|Invalid __global__ read'
else
  echo "skipped the stray read, since compute-sanitizer is not installed"
fi

# start FOLDER MISTAKE COMMAND: runs the twin and the mistaken kernel, and leaves the output on one line in
# FOLDER/screen.
start() {
  local tool=() company=(--kernels flat_naive) source="#define MISTAKE $2"$'\n'"#include \"$PWD/tests/gpu/subtle_kernel.cu\""
  [[ $3 != *--profile ]] || tool=(compute-sanitizer --error-exitcode 9)
  [[ $3 != *--profile && $3 != check* ]] || company=()
  mkdir "$1"
  echo "$source" >"$1/mine.cu"
  printf '#define CORRECTED\n%s\n' "$source" >"$1/twin.cu"
  read -ra command <<<"$3"
  (
    cd "$1" && "${tool[@]}" "$GEMMLAB" "${command[@]}" --kernel-file twin.cu --kernel-file mine.cu "${company[@]}" 2>&1 |
      tr -s ' \n' ' ' >screen
    echo "${PIPESTATUS[0]}" >status
  ) &
}

row=0
while IFS='|' read -r mistake _ command _; do start "$work/$((++row))" "$mistake" "$command"; done <<<"$table"
wait

failures=0
fail() {
  echo "FAILED $mistake: $1: $(cat "$run/screen")"
  failures=$((failures + 1))
}

row=0
while IFS='|' read -r mistake status _ words; do
  run=$work/$((++row))
  [ "$(cat "$run/status")" = "$status" ] || fail "the exit status is not $status"
  echo "$mistake: $(grep -Eo -e "$words" "$run/screen" | head -n 1)"
  grep -Eq -e "$words" "$run/screen" || fail "nothing says '$words'"
  # A time, a count of right cases, or a profiled call.
  grep -Eq 'twin ([0-9.]+ (us|ms)|[0-9]+ mine)|twin: one call' "$run/screen" || fail "the corrected twin does not pass"
done <<<"$table"
[ "$failures" = 0 ]
