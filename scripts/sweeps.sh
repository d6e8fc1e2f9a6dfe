#!/usr/bin/env bash
# The measurements behind the docs that `make bench` does not take:
#   sweeps.sh PROGRAM MNIST_FOLDER RESULTS ABLATED_PROGRAM     (ablate.sh builds the last)
set -euo pipefail
program=$1 mnist=$2 results=$3 ablated=$4
scripts=$(dirname "$0")
suites=$scripts/../bench/suites
mkdir -p -- "$results"

measure() {
  local name=$1
  shift
  "$program" "$@" --out "$results/$name.csv"
}

against_cublas() {
  local name=$1 cache=$2
  shift 2
  measure "$name" run --kernels best,cublas,cublaslt --cache "$cache" "$@"
}

network=(--layers "784,1280,1280,10" --batch 2048)
measure gradients step "${network[@]}" --data "$mnist" --epochs 1,30 --gradients
measure step_mnist step "${network[@]}" --data "$mnist" --epochs 1,30 --kernels best,cublas
measure step_random step "${network[@]}" --kernels best,cublas

against_cublas ordinary_500 warm --types f32 --sizes 500 --inputs ordinary
against_cublas hard warm --types f32 --sizes 500,1000,2000 --inputs hard
against_cublas untuned warm --types f32 --shapes "$suites/untuned.csv" --sizes 30000x48x300
against_cublas squares warm --types bf16,f16,tf32,f64 --sizes 1001,1208,1720,2056,2600,3336,4096
against_cublas squares_nt warm --types tf32 --sizes 1000,1208,1720,2056,3336 --trans NT

for suite in {llama3_8b,gpt2}_{decode,prompt,training} llama3_70b_decode few_rows many_rows experts attention; do
  against_cublas "$suite" rotating --shapes "$suites/$suite.csv"
done
against_cublas small_batches rotating --types f32,f64,f16,bf16 --shapes "$suites/small_batches.csv"
against_cublas eight_bits rotating --types e4m3,i8 --scaling none,row,block --shapes "$suites/eight_bits.csv"
measure e4m3_errors run --kernels cublaslt --types e4m3 --out-type f32 --sizes 256x256x32,256x256x128,256x256x4096 \
  --trans NT --inputs uniform,hard,ordinary --cache warm
layers=(--types "f32,bf16" --sizes "4096x4096x1024:NT,2048x3072x4096:NT,16x4096x4096:NT")
against_cublas plain rotating "${layers[@]}"
against_cublas bias_gelu rotating "${layers[@]}" --epilogue bias+gelu

measure ideas run --kernels wgmma:0,wgmma:1,wgmma:2,wgmma:3,wgmma:10,wgmma:13,wgmma:24,cublas,cublaslt --types bf16 \
  --sizes 1000,2056,256x3584x18944:NT --cache rotating
measure swapped run --kernels mma_sync,wgmma,wgmma_swapped,few_rows,cublas,cublaslt --types bf16 \
  --sizes 1x1024x1024:NT,1x4096x4096:NT,16x4096x4096:NT,64x4096x4096:NT --cache rotating
against_cublas with_ideas rotating --shapes "$scripts/ablated_shapes.csv"
program=$ablated against_cublas without_ideas rotating --shapes "$scripts/ablated_shapes.csv"
