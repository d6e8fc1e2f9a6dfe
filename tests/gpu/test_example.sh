#!/bin/sh
# The library's example builds against the shared library and prints the product.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
command -v nvcc >/dev/null || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build=$(dirname "$GEMMLAB")
nvcc examples/multiply.c -o "$work/multiply" -cudart shared -Ikernels -L"$build" -lgemmlab -Xlinker -rpath,"$build"
[ "$("$work/multiply" | head -n 2 | xargs)" = "58 64 139 154" ]
