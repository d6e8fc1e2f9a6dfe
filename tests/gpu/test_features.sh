#!/bin/sh
# Batches, groups, epilogues and f32 output from the command line, in every cache mode.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/shapes.csv" <<END
type,m,n,k,trans,batch,groups,out_type,epilogue
f32,13,13,13,NN,5000,,,
f32,200,136,72,NT,,,,bias+gelu
bf16,128,64,64,NT,96,,f32,
bf16,500,512,256,NT,,16,,bias+silu
f16,264,136,200,NT,,,,bias+gelu
END
"$GEMMLAB" run --kernels best,cublas,cublaslt --shapes "$work/shapes.csv" --cache warm,cold,rotating --details \
  --out "$work/rows.csv"
[ "$(grep -cE '^(best|cublas),.*,(warm|cold|rotating),ok,' "$work/rows.csv")" = 30 ]
