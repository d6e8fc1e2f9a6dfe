#!/usr/bin/env bash
# Builds FOLDER/build/gemmlab without eight of wgmma's ideas, which no variant switches off: ablate.sh FOLDER
# sweeps.sh times it beside the real program, on shapes that are meant for them.
set -euo pipefail
root=$(dirname "$0")/.. tree=$1
mkdir -p -- "$tree"
cp -a "$root"/{Makefile,mk,kernels,harness,bench,plots,examples} "$tree"
echo ablated >"$tree/COMMIT" # so that its rows cannot pass for the real program's

replace() {
  local file=$tree/kernels/hopper/$1
  grep -qF "$2" "$file" || { echo "ablate: $1 no longer has '$2'" >&2 && exit 1; }
  sed -i "s/$2/$3/" "$file"
}

replace direct_cost.h 'return has_one ' 'return false \&\& has_one '
replace wgmma_cost.c 'goes_across = ' 'goes_across = false \&\& '
replace wgmma_cost.c 'SMALL_TILE_ROWS = 192' 'SMALL_TILE_ROWS = 0'
replace direct_job.cuh 'streams_b = ' 'streams_b = false \&\& '
replace wgmma_cost.c 'least_gain = 1.02' 'least_gain = INFINITY'
replace wgmma_cost.c 'is_fine = ' 'is_fine = false \&\& '
replace direct_job.cuh 'LEAD_STEPS = 3' 'LEAD_STEPS = 0'
replace multiply_e4m3.cuh 'TAKES_TURNS = ' 'TAKES_TURNS = false \&\& '
"${MAKE:-make}" -C "$tree" STRATEGIES=wgmma,wgmma_swapped TYPES=bf16,e4m3 build/gemmlab
