#!/bin/sh
# Batches, groups, epilogues, f32 output and scales from the command line, in every cache mode.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/shapes.csv" <<END
type,m,n,k,trans,batch,groups,out_type,epilogue,scaling
f32,13,13,13,NN,5000,,,,
f32,200,136,72,NT,,,,bias+gelu,
bf16,128,64,64,NT,96,,f32,,
bf16,500,512,256,NT,,16,,bias+silu,
f16,264,136,200,NT,,,,bias+gelu,
e4m3,200,272,400,NT,,,,,block
e4m3,200,272,400,NT,,,f16,bias+gelu,row
e4m3,64,144,128,NT,5,,f32,,row
e4m3,300,144,256,NT,,7,,,block
i8,200,272,400,NT,,,,,
i8,33,65,17,TN,,,bf16,bias,row
END
"$GEMMLAB" run --kernels best,cublas,cublaslt --shapes "$work/shapes.csv" --cache warm,cold,rotating --details \
  --out "$work/rows.csv"
[ "$(grep -cE '^(best|cublas),b?f[0-9]+,.*,(warm|cold|rotating),ok,' "$work/rows.csv")" = 30 ]
[ "$(grep -cE '^best,(e4m3|i8),.*,(warm|cold|rotating),ok,' "$work/rows.csv")" = 18 ]
