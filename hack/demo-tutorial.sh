#!/usr/bin/env bash
# Runs the sh blocks of the tutorial in one shell. A text block is the expected output of the sh block before it.
# Run by "make test-demos", inside the sandbox.
set -euo pipefail

blocks=$(mktemp -d)
trap 'rm -rf "$blocks"' EXIT
export TMPDIR=$blocks # The tutorial's own folder is removed too.

awk -v dir="$blocks" '
  /^```sh$/   { file = sprintf("%s/%02d.sh", dir, ++n); next }
  /^```text$/ { file = sprintf("%s/%02d.want", dir, n); next }
  /^```/      { file = ""; next }
  file        { print >file }
' docs/tutorial.md

# normalize hides what differs between runs: UUIDs, update IDs, ages and column widths.
normalize() {
  sed -E 's/[0-9a-f-]{36}/UUID/; s/=[0-9a-f]{10}$/=ID/; s/ [0-9ms]+s$/ AGE/; s/ +/ /g; s/ $//' "$1"
}

exec 3>&2
trap 'cat "$blocks/got" >&3' ERR
for block in "$blocks"/*.sh; do
  printf '\n%s\n' "$(<"$block")"
  source "$block" >"$blocks/got" 2>&1
  if [ -f "${block%.sh}.want" ] && ! diff <(normalize "${block%.sh}.want") <(normalize "$blocks/got"); then
    echo "docs/tutorial.md shows other output (<) than the commands print (>). Update the page." >&2
    exit 1
  fi
done
printf '\nThe tutorial works as written.\n'
