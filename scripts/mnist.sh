#!/usr/bin/env bash
# usage: mnist.sh URL FOLDER SUMS
# Fetches URL/NAME.gz for each line of SUMS, unless FOLDER has it already. The sums are of the unpacked bytes,
# since mirrors pack them differently. A file gets its name only once it has been verified.
set -euo pipefail
url=$1 folder=$2 sums=$3

unpacked_sum() { { gzip -dc < "$1" 2> /dev/null || echo damaged; } | sha256sum | cut -d' ' -f1; }

fail() {
  rm -f -- "$file.partial"
  echo "make mnist: $1" >&2
  exit 1
}

mkdir -p -- "$folder"
while read -r expected name; do
  file=$folder/$name.gz
  [ -f "$file" ] && [ "$(unpacked_sum "$file")" = "$expected" ] && continue
  echo "fetching $url/$name.gz"
  curl --fail --silent --show-error --location --connect-timeout 30 --output "$file.partial" --url "$url/$name.gz" ||
    fail "could not fetch $url/$name.gz with curl; MNIST_URL= names another mirror"
  found=$(unpacked_sum "$file.partial")
  [ "$found" = "$expected" ] || fail "$url/$name.gz: expected the checksum $expected, and found $found"
  mv -- "$file.partial" "$file"
done < "$sums"
printf 'MNIST is verified. Train on it with: build/gemmlab train --data %q\n' "$folder"
