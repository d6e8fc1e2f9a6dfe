#!/bin/sh
# Users' kernels inside the training step: right ones get a time, and wrong ones are caught.
set -u
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77

# expect STATUS FILE ARGUMENTS
expect() {
  status=$1 file=$2
  shift 2
  rows=$("$GEMMLAB" step --layers 70,50,30,10 --batch 37 --kernels flat_naive --kernel-file "$file" "$@" --out - 2>&1)
  echo "$rows" | grep -q "^$(basename "$file" .cu),70-50-30-10,37,uniform,warm,$status," && return
  printf 'FAILED %s %s: expected %s\n%s\n' "$file" "$*" "$status" "$rows"
  return 1
}

started=
start() {
  expect "$@" &
  started="$started $!"
}

start ok examples/plain_kernel.cu
start ok examples/descriptor_kernel.cu
start ok tests/gpu/unruly_kernel.cu --nvcc-flag -DHABIT=SYNCHRONISES
start ok tests/gpu/unruly_kernel.cu --nvcc-flag -DHABIT=WHOLE_TILES --multiples 16x16x16
for mistake in ROUNDS_TO_TF32 DROPS_K_TAIL ADDS_INTO_C; do
  start wrong tests/gpu/mistaken_kernel.cu --nvcc-flag -DMISTAKE=$mistake
done

failures=0
for job in $started; do
  wait "$job" || failures=$((failures + 1))
done
[ $failures -eq 0 ]
