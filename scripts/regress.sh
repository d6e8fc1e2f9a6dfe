#!/usr/bin/env bash
# What `make regress` runs: regress.sh BUILD_FOLDER REF [options of `gemmlab gate`]
# The base is the merge base, not the last commit: a slow commit stays a regression whatever is put on top.
set -euo pipefail
build=$1 ref=$2
shift 2

if ! base=$(git merge-base -- HEAD "$ref"); then
  echo "regress: HEAD has no merge base with '$ref'. Give BASE=<git ref>, in a clone with its whole history." >&2
  exit 2
fi

tree=$build/base/$base
if [[ ! -e $tree/COMMIT ]]; then
  rm -rf "$build/base"
  mkdir -p "$tree"
  git archive "$base" | tar -x -m -C "$tree"
  echo "${base:0:12}" >"$tree/COMMIT"
fi
echo "Building the base, ${base:0:12}" >&2
make -C "$tree" BUILD=build build/gemmlab >&2
exec "$build/gemmlab" gate "$tree/build/gemmlab" "$build/gemmlab" "$@"
