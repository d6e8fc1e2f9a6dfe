#!/bin/sh
# An installed gemmlab, moved and run from elsewhere, judges a kernel file, and its library multiplies.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
command -v pkg-config >/dev/null && [ -f Makefile ] || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make -s --old-file=all install BUILD="${BUILD:-build}" PREFIX="$work/first"
mv "$work/first" "$work/prefix"
cd "$work"
examples=prefix/share/gemmlab/examples

prefix/bin/gemmlab run --kernel-file $examples/descriptor_kernel.cu --sizes 64 --cache warm --out gemm.csv
grep -q '^descriptor_kernel,.*,ok,' gemm.csv

# shellcheck disable=SC2046 # the flags are several words
cc $examples/*.c -o example $(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs gemmlab)
./example
