#!/bin/bash
# Runs the GPU tests side by side, from programs that are already built. From the repository's root:
#
#   tests/gpu/run.sh [PART...]     a part is any piece of a job's name: check, library, memcheck, f64, ...
#   tests/gpu/run.sh --list
#
# BUILD names the build folder, JOBS how many run at once, and LOGS a folder that keeps their output.
# Jobs named test_time* judge times, so they run last and alone. Exit status: 0 passed, 1 failed, 2 no job
# matches, 3 nothing could run.
set -u
BUILD=${BUILD:-build}
export GEMMLAB=${GEMMLAB:-$(realpath "$BUILD")/gemmlab} OMP_WAIT_POLICY=passive
types="f32 f64 i32 tf32 f16 bf16"
skipped_status=77 time_limit_s=1800

list_jobs() {
  local file type tool
  for tool in check_variants racecheck memcheck; do
    for type in $types; do echo "${tool}_$type"; done
  done
  printf '%s\n' check_huge check_best check_baselines
  for file in tests/gpu/test_*; do basename "${file%.*}"; done
}

own_strategies() {
  local file
  for file in kernels/gemm/*; do basename "${file%.*}"; done | grep -v '^cublas' | paste -sd,
}

sanitize() {
  command -v compute-sanitizer >/dev/null || { echo "compute-sanitizer is not installed"; return $skipped_status; }
  limited compute-sanitizer --tool "$1" --error-exitcode 1 "$BUILD/tests/gpu/test_exact_buffers" "$2"
}

limited() { timeout --foreground --verbose $time_limit_s "$@"; }

run_job() {
  case $1 in
  check_variants_*) limited "$GEMMLAB" check --kernels "$(own_strategies)" --variants --types "${1##*_}" --no-huge ;;
  check_best) limited "$GEMMLAB" check --kernels best,best_fma ;;
  check_baselines) limited "$GEMMLAB" check --kernels cublas,cublaslt --sizes 33x65x17 ;;
  check_huge) limited "$GEMMLAB" check --kernels "$(own_strategies)" --inputs integers \
    --sizes 16x16x500000,8388609x1x1,1x8388609x1,46341x46341x16 ;;
  racecheck_* | memcheck_*) sanitize "${1%_*}" "${1##*_}" ;;
  *) if [ -f "tests/gpu/$1.sh" ]; then limited "tests/gpu/$1.sh"; else limited "$BUILD/tests/gpu/$1"; fi ;;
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
  *) echo quick_kernels ;;
  esac
}

# Processes get the card in turn, so one slow kernel holds up every wait of every other job.
for turn in quick_kernels slow_kernels alone; do
  running=0 at_once=${JOBS:-$(nproc)}
  [ $turn != alone ] || at_once=1
  for job in "${chosen[@]}"; do
    [ "$(turn_of "$job")" = $turn ] || continue
    if ((running++ >= at_once)); then wait -n; fi
    report_job "$job" &
    started+=,$!
  done
  wait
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
