#!/bin/bash
# Runs the GPU tests side by side, from programs that are already built. From the repository's root:
#
#   tests/gpu/run.sh [PART...]     a part is any piece of a job's name: check, library, memcheck, f64, ...
#   tests/gpu/run.sh --list
#
# BUILD names the build folder, JOBS how many run at once, and LOGS a folder that keeps their output. A test that
# judges times runs last and alone: one named test_time*, or with the words "needs a quiet card" in its source.
# Exit status: 0 passed, 1 failed, 2 no job matches, 3 nothing could run.
set -u
BUILD=${BUILD:-build}
export BUILD GEMMLAB=${GEMMLAB:-$(realpath "$BUILD")/gemmlab} OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
types=$("$GEMMLAB" list | awk '$1 == "best" { gsub(",", " ", $2); print $2; exit }')
skipped_status=77 time_limit_s=1800 best_shards=6 sanitizer_shards=4

# The longest come first. A name that ends in .IofN is one shard.
list_jobs() {
  local file type tool
  printf '%s\n' check_variants_f32 check_huge
  seq -f "check_best.%gof$best_shards" $best_shards
  seq -f "memcheck_f32.%gof$sanitizer_shards" $sanitizer_shards
  for type in $types; do seq -f "racecheck_$type.%gof$sanitizer_shards" $sanitizer_shards; done
  for tool in check_variants memcheck; do
    for type in $types; do [ "$type" = f32 ] || echo "${tool}_$type"; done
  done
  for file in tests/gpu/test_*; do basename "${file%.*}"; done
  echo check_baselines
}

own_strategies() { find kernels/gemm -name '*.c' -o -name '*.cu' | sed 's,.*/,,; s,\..*,,; /^cublas/d' | sort | paste -sd,; }

sanitize() {
  command -v compute-sanitizer >/dev/null || { echo "compute-sanitizer is not installed"; return $skipped_status; }
  limited compute-sanitizer --tool "$1" --error-exitcode 1 "$BUILD/tests/gpu/test_exact_buffers" "$2" "$3"
}

limited() { timeout --foreground --verbose $time_limit_s "$@"; }

run_job() {
  local job=${1%.*} shard=1/1
  [ "$job" = "$1" ] || { shard=${1##*.} && shard=${shard/of/\/}; }
  case $job in
  check_variants_*) limited "$GEMMLAB" check --kernels "$(own_strategies)" --variants --types "${1##*_}" --no-huge ;;
  check_best) limited "$GEMMLAB" check --kernels best,best_fma --shard "$shard" ;;
  check_baselines) limited "$GEMMLAB" check --kernels cublas,cublaslt --sizes 33x65x17 ;;
  check_huge) limited "$GEMMLAB" check --kernels "$(own_strategies)" --inputs integers \
    --sizes 16x16x500000,8388609x1x1,1x8388609x1,46341x46341x16 ;;
  racecheck_* | memcheck_*) sanitize "${job%%_*}" "${job#*_}" "$shard" ;;
  *)
    local script
    for script in "tests/gpu/$job".{sh,py}; do [ ! -f "$script" ] || { limited "$script"; return; }; done
    limited "$BUILD/tests/gpu/$job"
    ;;
  esac
}

report_job() {
  local start=$SECONDS outcome=FAILED
  run_job "$1" >"$logs/$1.log" 2>&1 </dev/null
  case $? in
  0) outcome=passed ;;
  "$skipped_status") outcome=skipped ;;
  esac
  echo $outcome >"$logs/$1.outcome"
  printf '%-8s %s (%d s)\n' $outcome "$1" $((SECONDS - start))
}

if [ -z "$types" ]; then
  echo "$GEMMLAB does not run; \`make gpu-tests\` builds it and the tests" >&2
  exit 3
fi
if [ "${1:-}" = --list ]; then
  list_jobs
  exit
fi
mapfile -t chosen < <(list_jobs | grep -F "$(printf '%s\n' "$@")")
if [ ${#chosen[@]} = 0 ]; then
  echo "no GPU test matches '$*'; the choices are: $(list_jobs | xargs)" >&2
  exit 2
fi
if ! reason=$("$GEMMLAB" info --device 0 2>&1); then
  printf '%s\n0 passed, 0 failed, %d skipped\n' "$(tail -n 1 <<<"$reason")" ${#chosen[@]}
  exit 3
fi

logs=${LOGS:-$(mktemp -d)}
mkdir -p "$logs"
[ -n "${LOGS:-}" ] || trap 'rm -rf "$logs"' EXIT
started=
trap '[ -z "$started" ] || pkill -P "${started#,}"; exit 130' INT TERM

turn_of() {
  case $1 in
  test_time*) echo alone ;;
  racecheck_* | *_sanitizer) echo slow_kernels ;;
  *) if grep -qsi 'needs a quiet card' "tests/gpu/$1".*; then echo alone; else echo quick_kernels; fi ;;
  esac
}

# Processes get the card in turn, so one slow kernel holds up every wait of every other job.
for turn in quick_kernels slow_kernels alone; do
  running=0 at_once=${JOBS:-$(nproc)} turn_start=$SECONDS
  [ $turn != alone ] || at_once=1
  for job in "${chosen[@]}"; do
    [ "$(turn_of "$job")" = $turn ] || continue
    if ((running++ >= at_once)); then wait -n; fi
    report_job "$job" &
    started+=,$!
  done
  wait
  ((running == 0)) || echo "-------- $turn took $((SECONDS - turn_start)) s"
done

declare -A counts=([passed]=0 [FAILED]=0 [skipped]=0)
for job in "${chosen[@]}"; do
  outcome=$(cat "$logs/$job.outcome")
  counts[$outcome]=$((counts[$outcome] + 1))
  [ "$outcome" = passed ] || printf '\n---- %s %s\n%s\n' "$job" "$outcome" "$(tail -n 200 "$logs/$job.log")"
done
echo "${counts[passed]} passed, ${counts[FAILED]} failed, ${counts[skipped]} skipped"
((counts[FAILED] == 0)) || exit 1
((counts[passed] > 0)) || exit 3
