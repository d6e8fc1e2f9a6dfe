#!/bin/sh
# Release 0.1.0's examples, built against its own header, run on today's library and program.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
command -v nvcc >/dev/null || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build=$(dirname "$GEMMLAB") release=tests/fixtures/0.1.0

nvcc $release/multiply.c -o "$work/multiply" -cudart shared -I$release -L"$build" -lgemmlab -Xlinker -rpath,"$build"
[ "$("$work/multiply" | head -n 2 | xargs)" = "58 64 139 154" ]

# A kernel file's own folder is searched first, so these two find the release's header.
"$GEMMLAB" run --kernel-file $release/plain_kernel.cu --kernel-file $release/descriptor_kernel.cu \
  --kernels flat_naive --types f32 --sizes 100,70x50x30:TT --cache warm --out "$work/gemm.csv"
[ "$(grep -c '^plain_kernel,.*,ok,' "$work/gemm.csv")" = 1 ]
[ "$(grep -c '^descriptor_kernel,.*,ok,' "$work/gemm.csv")" = 2 ]
