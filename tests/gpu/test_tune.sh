#!/bin/sh
# `tune` writes winners, adds to its file, and `best` follows the file only where it may.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
fail() { echo "FAILED: $1" && cat ./*.csv log && exit 1; }
run_with() { GEMMLAB_TUNING=$1 "$GEMMLAB" run --kernels best --types f32 --sizes 200x300x400:NT --cache warm >log 2>&1; }

printf 'type,m,n,k,trans\nf32,200,300,400,NT\nbf16,8,512,512,NN\n' >shapes.csv
"$GEMMLAB" tune --shapes shapes.csv --out tuned.csv >log 2>&1 || fail "tune failed"
grep -q '^f32,200,300,400,NT,,,,,warm,' tuned.csv || fail "no row for f32"
[ "$(wc -l <tuned.csv)" = 3 ] || fail "not one row for each problem"
cp tuned.csv first.csv
"$GEMMLAB" tune --sizes 64 --types f64 --cache rotating --out tuned.csv >log 2>&1 || fail "the second tune failed"
head -n 3 tuned.csv | cmp - first.csv || fail "the first rows changed"
grep -q '^f64,64,64,64,NN,,,,,rotating,' tuned.csv || fail "no row was added"

# No model would choose this tile for so small a product.
sed -E 's/^(f32,200,300,400,NT,,,,,warm),[^,]*/\1,async_pipeline:0/' tuned.csv >forced.csv
run_with forced.csv || fail "a tuned run failed"
grep -q 'async_pipeline:0' log || fail "best ignored the file"
sed 's/ SMs/0 SMs/' forced.csv >other.csv
run_with other.csv || fail "another card's file made a run fail"
grep -q 'another card' log || fail "no word of the other card"
! grep -q 'async_pipeline:0' log || fail "best followed another card's file"
head -c 300 "$GEMMLAB" >damaged.csv
run_with damaged.csv || fail "a damaged file made a run fail"
grep -q 'GEMMLAB_TUNING is not used' log || fail "no word of the damage"
