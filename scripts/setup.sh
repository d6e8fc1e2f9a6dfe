#!/usr/bin/env bash
# Installs the system packages that are missing, or names them. Any arguments are more packages to install.
set -uo pipefail

has_command() { command -v "$1" >/dev/null; }

has_header() {
  # shellcheck disable=SC2086 # both hold several words
  echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | ${CC:-cc} ${CPPFLAGS:-} -E - &>/dev/null
}

has_matplotlib() { python3 -c 'import matplotlib' 2>/dev/null || /usr/bin/python3 -c 'import matplotlib' 2>/dev/null; }

needed=("$@") # without these nothing builds
wanted=()     # without these, only plots, tests and JSON input are lost
has_command gcc && has_command g++ || needed+=(build-essential)
has_header openblas_config.h || needed+=(libopenblas-dev)
has_header zlib.h || needed+=(zlib1g-dev)
has_header jansson.h || wanted+=(libjansson-dev)
has_header cmocka.h || wanted+=(libcmocka-dev)
has_command pkg-config || wanted+=(pkg-config)
has_command git || wanted+=(git)
has_command curl || wanted+=(curl)
has_command gnuplot || wanted+=(gnuplot-nox)
has_matplotlib || wanted+=(python3-matplotlib)
missing=("${needed[@]}" "${wanted[@]}")

if ((${#missing[@]} == 0)); then
  echo "Every package is there."
  exit 0
fi

apt=(env DEBIAN_FRONTEND=noninteractive LC_ALL=C apt-get -q)
((EUID == 0)) || apt=(sudo "${apt[@]}")

# A machine that has just booted is often updating itself. apt's own option to wait leaves out `update`.
patient_apt() {
  local errors status
  while
    { errors=$("${apt[@]}" "$@" 2>&1 >&3); status=$?; } 3>&1
    ((status != 0 && SECONDS < 600)) && [[ $errors == *"Could not get lock"* ]]
  do
    echo "Waiting for another program to finish with apt"
    sleep 3
  done
  [[ -z $errors ]] || echo "$errors" >&2
  return $status
}

if has_command apt-get && has_command "${apt[0]}"; then
  echo "Installing ${missing[*]}"
  patient_apt update
  patient_apt install -y --no-install-recommends "${missing[@]}" && exit 0
fi

echo "Could not install these packages (named as on Debian and Ubuntu): ${missing[*]}" >&2
((${#needed[@]} == 0))
