#!/bin/bash
# Fails on an include that points to a folder later in this order, and on a cycle between modules (x.h with its x.c).
set -euo pipefail
order="kernels kernels/ptx kernels/common kernels/cost kernels/output kernels/fma kernels/skinny kernels/mma
  kernels/hopper kernels/split kernels/batch kernels/baseline kernels/gemm kernels/cpu kernels/nn kernels/reduce kernels/core
  kernels/dropin
  harness/base harness/csv harness/measure harness/check harness/plugin harness/workload harness/results
  bench/cli bench/exec bench/shapes bench/run bench/tune bench/fit bench/check bench/gate bench/reduce bench/report bench/mlp bench"

grep -rnE --include='*.[ch]' --include='*.cu' --include='*.cuh' '^ *# *include *"' kernels harness bench |
  awk -F'[:"]' -v order="${order//$'\n'/}" '
    function exists(path, line, found) { found = (getline line < path) >= 0; close(path); return found }
    function folder(path, parts) { return split(path, parts, "/") > 2 ? parts[1] "/" parts[2] : parts[1] }
    function module(path) { sub(/\.(h|c|cu)$/, "", path); return path }
    function fail(why) { print $1 ":" $2 ": " why > "/dev/stderr"; failed = 1 }
    BEGIN { for (i = split(order, names, " "); i > 0; i--) rank[names[i]] = i }
    {
      beside = $1; sub(/[^\/]*$/, $4, beside)
      header = exists(beside) ? beside : exists($4) ? $4 : "kernels/" $4
      if (!exists(header)) next # a generated one
      from = folder($1); to = folder(header)
      if ($4 ~ /\.\.\//) fail("name the header from the top, with no ../")
      else if (!(from in rank) || !(to in rank)) fail("give " (from in rank ? to : from) " a place in scripts/check_includes.sh")
      else if (rank[to] > rank[from] || (from == "kernels/dropin" && to != from && to != "kernels"))
        fail(from " may not include " header)
      print module($1), module(header)
    }
    END { exit failed }' | tsort >/dev/null
