#!/usr/bin/env bash
# What `make bench` runs: bench.sh PROGRAM RESULTS KERNEL_FILES [options of `gemmlab run`]
set -u
program=$1 results=$2 kernels=$3
shift 3
readonly FAULT=1 ENVIRONMENT=3
status=0

# A wrong kernel fails the run at its end, so that the rest is still measured and drawn.
measure() {
  "$program" "$@"
  local result=$?
  ((result <= FAULT)) || exit "$result"
  ((result == 0)) || status=$result
}

mkdir -p -- "$results" || exit "$ENVIRONMENT"
if [[ -n $kernels ]]; then
  files=("$kernels")
  [[ -e $kernels ]] || read -ra files <<<"$kernels"
  measure run "${files[@]/#/--kernel-file=}" --cache warm,cold --out "$results/gemm.csv" "$@"
else
  measure run --types f32,f64,i32,tf32,f16,bf16 --cache warm,cold --out "$results/gemm.csv" "$@"
  measure step --out "$results/step.csv"
  measure reduce --out "$results/reduce.csv"
fi

"$program" plot "$results"
case $? in
0) ;;
"$ENVIRONMENT") echo "The CSV files are in $results. When that is mended, 'make plots' draws them." >&2 ;;
*) status=$FAULT ;;
esac
exit "$status"
