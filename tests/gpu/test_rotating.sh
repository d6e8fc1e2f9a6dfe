#!/bin/sh
# The rotating mode from the command line: on a user's kernel file, and through the gate.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$GEMMLAB" run --kernel-file examples/plain_kernel.cu --kernels cublaslt --types f32 --cache rotating \
  --sizes 40,16x1024x1024 --out "$work/rows.csv" >"$work/table.txt"
cat "$work/table.txt"
[ "$(grep -c ',rotating,ok,' "$work/rows.csv")" = 4 ]
[ "$(grep -c 'too small to evict' "$work/rows.csv")" = 2 ]
grep -q "Verdict on plain_kernel: f32, rotating" "$work/table.txt"

# Other tests share the card, so the gate may be inconclusive.
"$GEMMLAB" gate "$GEMMLAB" "$GEMMLAB" --kernels flat_naive --sizes 16x1024x1024 --cache rotating --budget 0 \
  --min-slowdown 50 --out "$work/gate.csv" || [ $? = 4 ]
grep -q "flat_naive.*rotating" "$work/gate.csv"
