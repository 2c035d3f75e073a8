#!/usr/bin/env bash
# Checks that Ctrl-C stops the sandbox without an error. Run by "make test-demos".
set -euo pipefail
cd "$(dirname "$0")/.."

output=$(mktemp)
trap 'rm -f "$output"' EXIT

set -m # The sandbox gets a process group of its own, as it does in a terminal.
bin/sandbox >"$output" &
until grep -q 'runs until Ctrl-C' "$output"; do
  kill -0 $!
  sleep 0.2
done
kill -INT -- -$!
wait $!
echo 'Ctrl-C stops the sandbox.'
