#!/usr/bin/env bash
# Prints a folder for each release in releases.txt, one per line, with the release's config and bin/manager in it.
# Each is built once, from git history, into CACHE. Usage: release-build.sh CACHE.
set -euo pipefail

mkdir -p "$1/releases"
cache=$(cd "$1/releases" && pwd)
cd "$(dirname "$0")/.."

fail() {
  echo "$*" >&2
  exit 1
}

require_commit() {
  local version=$1 commit=$2 shallow
  shallow=$(git rev-parse --is-shallow-repository) || fail "Release $version is built from git history, which git cannot read here. Run this in a git clone."
  if git cat-file -e "$commit^{commit}" 2>/dev/null; then
    return
  elif [ "$shallow" = true ]; then
    fail "This clone is shallow and lacks release $version (commit $commit). Run: git fetch --unshallow"
  fi
  fail "This clone lacks release $version (commit $commit in hack/releases.txt). Fetch the branch that has it."
}

# The folder appears only when it is complete, so that an interrupted build is not taken for a finished one.
build() (
  version=$1 commit=$2 dir=$3
  work=$(mktemp -d "$cache/build.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  echo "Building release $version from commit $commit" >&2
  mkdir "$work/source" "$work/release"
  git archive "$commit" | tar -x -C "$work/source"
  GOWORK=off go -C "$work/source" build -trimpath -buildvcs=false -o "$work/release/bin/manager" ./cmd/manager >&2
  mv "$work/source/config" "$work/release/"
  mkdir -p "${dir%/*}"
  [ -d "$dir" ] || mv "$work/release" "$dir"
)

while read -r version commit; do
  dir=$cache/$commit/$version
  if [ ! -d "$dir" ]; then
    require_commit "$version" "$commit"
    build "$version" "$commit" "$dir" </dev/null
  fi
  echo "$dir"
done < <(grep -v '^\(#\|$\)' hack/releases.txt)
