#!/usr/bin/env bash
# Runs every fuzz target for FUZZTIME, or those whose "folder/FuzzName" matches the regular expression in FUZZ.
# An input that fails is written to the package's testdata/fuzz, where "go test" replays it.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
corpus=$(go env GOCACHE)/fuzz/$module
binary=$(mktemp)
trap 'rm -f "$binary"' EXIT

targets=$(grep -rEo --include='*_test.go' --exclude-dir=bin --exclude-dir='.?*' '^func Fuzz[[:alnum:]_]*' . |
  sed -E 's|^\./||; s|[^/]*:func ||' | sort | grep -E "${FUZZ:-.}") || {
  echo "no fuzz target matches ${FUZZ:-.}" >&2
  exit 1
}

# Go now and then reports the end of -fuzztime as a failure, for which it has no input.
only_ran_out() { grep -qx '    context deadline exceeded' <<<"$1" && ! grep -q 'Failing input\|seed corpus entry' <<<"$1"; }

built='' status=0
for target in $targets; do
  folder=${target%/*} name=${target##*/}
  if [[ $folder != "$built" ]]; then
    # "go test -fuzz" would compile every dependency again, with instrumentation. This instruments only our own code.
    go -C "$folder" test -c -vet=off -gcflags="$module/...=-d=libfuzzer" -o "$binary"
    built=$folder
  fi
  # By default, shrinking one input may take a minute, and so the whole run.
  if output=$(cd "$folder" && "$binary" -test.run='^$' -test.fuzz="^$name\$" -test.fuzztime="${FUZZTIME:-10s}" \
    -test.fuzzminimizetime=100x -test.fuzzcachedir="$corpus/$folder" 2>&1) || only_ran_out "$output"; then
    echo "ok    $target  $(grep -o 'execs: [0-9]*' <<<"$output" | tail -n 1)"
  else
    status=1
    printf 'FAIL  %s\n%s\n' "$target" "$output"
  fi
done
exit $status
