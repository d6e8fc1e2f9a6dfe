#!/bin/sh
# A row gives the cost model's estimate, and the share of the product that its inputs sent a slower way.
set -eu
"$GEMMLAB" info --device 0 >/dev/null 2>&1 || exit 77
rows=$("$GEMMLAB" run --kernels split_f16,cublas --types f32 --sizes 512 --inputs uniform,not_finite --cache warm --out -)
echo "$rows" | python3 -c '
import csv, sys
rows = {(row["kernel"], row["inputs"]): row for row in csv.DictReader(sys.stdin)}
usual, hard, baseline = rows["split_f16", "uniform"], rows["split_f16", "not_finite"], rows["cublas", "uniform"]
if usual["status"] == "skipped":
    sys.exit(77)
assert float(usual["estimate_us"]) > 0 and float(usual["fallback_share"]) == 0, usual
assert 0 < float(hard["fallback_share"]) <= 1, hard
assert baseline["estimate_us"] == baseline["fallback_share"] == "", baseline
'
