#!/bin/sh
# Users' kernel files: unruly but right ones get a true time, and a fault or a hang costs one row.
set -u
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# start NAME ARGUMENTS: runs in the background, and leaves NAME.csv, NAME.txt and NAME.status.
start() {
  name=$1
  shift
  ("$GEMMLAB" run "$@" --out "$work/$name.csv" >"$work/$name.txt" 2>&1; echo $? >"$work/$name.status") &
}

habit() {
  name=$1 habit=$2
  shift 2
  start "$name" --kernel-file tests/gpu/unruly_kernel.cu --nvcc-flag "-DHABIT=$habit" --kernels flat_naive "$@"
}

failures=0
fail() {
  echo "FAILED $1: $2"
  cat "$work/$1.txt"
  failures=$((failures + 1))
}

exits() { [ "$(cat "$work/$1.status")" = "$2" ] || fail "$1" "the exit status is not $2"; }
says() { grep -q "$2" "$work/$1.txt" || fail "$1" "nothing says '$2'"; }

# rows NAME KERNEL STATUSES: the kernel's rows have these statuses, in order.
rows() {
  found=$(awk -F, -v kernel="$2" '$1 == kernel { printf "%s ", $9 }' "$work/$1.csv")
  [ "$found" = "$3 " ] || fail "$1" "the rows of $2 are '$found'"
}

right_habits="IGNORES_STREAM LEGACY_STREAM SYNCHRONISES ALLOCATES PRIVATE_STREAM COPIES_FROM_STACK"
for each in $right_habits; do habit "$each" "$each" --sizes 40; done
habit undeclared WHOLE_TILES --sizes 64 --cache warm
habit declared WHOLE_TILES --sizes 64,40 --cache warm --multiples 16x16x1
habit faults FAULTS --sizes 48,40 --cache warm
cp examples/plain_kernel.cu "$work/=a, \$(b) 'c'.cu"
start examples --kernel-file "$work/=a, \$(b) 'c'.cu" --kernel-file examples/descriptor_kernel.cu \
  --sizes 100,70x50x30:TT
habit spins SPINS --sizes 48,40 --cache warm --timeout 3
wait

for each in $right_habits; do
  exits "$each" 0
  rows "$each" unruly_kernel "ok ok"
  awk -F, '$1 == "unruly_kernel" && $10 < 100 { exit 1 }' "$work/$each.csv" || fail "$each" "the time misses work"
done
grep -q "call by call" "$work/IGNORES_STREAM.txt" && fail IGNORES_STREAM "it lost its graph"
for each in SYNCHRONISES ALLOCATES PRIVATE_STREAM COPIES_FROM_STACK; do says "$each" "timed call by call"; done

exits undeclared 1
rows undeclared unruly_kernel "wrong"
says undeclared "right at this shape, but not on a probe"
exits declared 0
rows declared unruly_kernel "ok skipped"
says declared "refused: it needs multiples of 16x16x1"

exits faults 1
rows faults unruly_kernel "crashed ok"
rows faults flat_naive "ok ok"
exits spins 1
rows spins unruly_kernel "timeout ok"
rows spins flat_naive "ok ok"
says spins "Rerun: gemmlab run --kernel-file .* --sizes 48"

exits examples 0
rows examples descriptor_kernel "ok ok ok ok"
for text in "Verdict on =a, \$(b) 'c': f32, warm" "takes no transposes" "weighted by calls" "bits at worst" \
  "of the launch limit" "8192 bytes of static shared memory"; do
  says examples "$text"
done
[ "$failures" = 0 ]
