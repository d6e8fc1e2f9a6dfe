#!/usr/bin/env bash
# What `make bench` runs: bench.sh PROGRAM RESULTS KERNEL_FILES [options of `gemmlab run`]
set -u
program=$1 results=$2 kernels=$3
shift 3
readonly FAULT=1 ENVIRONMENT=3
status=0

# A wrong kernel fails the run at its end, so that the rest is still measured and drawn.
measure() {
  local name=$1
  shift
  "$program" "$@" --out "$results/$name.csv"
  local result=$?
  ((result <= FAULT)) || exit "$result"
  ((result == 0)) || status=$result
}

# The screen gets the conclusions alone.
measure_quietly() {
  echo "Measuring: $results/$1.csv and .txt" >&2
  measure "$@" --details >"$results/$1.txt"
}

mkdir -p -- "$results" || exit "$ENVIRONMENT"
if [[ -n $kernels ]]; then
  files=("$kernels")
  [[ -e $kernels ]] || read -ra files <<<"$kernels"
  measure gemm run "${files[@]/#/--kernel-file=}" --cache warm,cold "$@"
else
  if (($# > 0)); then
    measure gemm run --cache warm,cold "$@"
  else
    measure_quietly gemm run --types f32,f64,i32,tf32,f16,bf16 --cache warm,cold
    if grep -qs '^best,f32,.*,ok,' "$results/gemm.csv"; then # only on a GPU
      measure_quietly ordinary run --kernels best,cublas,cublaslt --types f32 --sizes 1000,2000 --inputs ordinary --cache warm
      measure_quietly eight_bits run --kernels best,cublas,cublaslt --types e4m3,i8 --scaling none,row,block \
        --sizes 16x4096x4096,128x4096x4096,1024,2048,4096 --trans NT --cache rotating
    fi
  fi
  measure_quietly step step
  measure_quietly reduce reduce
fi

"$program" plot "$results"
case $? in
0) ;;
"$ENVIRONMENT") echo "The results are in $results. When that is mended, 'make plots' draws them." >&2 ;;
*) status=$FAULT ;;
esac
exit "$status"
