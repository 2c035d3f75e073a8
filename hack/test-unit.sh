#!/usr/bin/env bash
# Runs every test that needs no API server. Arguments go to the test binaries, such as -test.run=Drain.
# Linking takes longer than the tests, and "go test" links again on every run. So the binaries are kept in bin/test.
set -euo pipefail
cd "$(dirname "$0")/.."
export GOGC=${GOGC:-400}

# build prints the binary and the folder of each package. Packages of one name must go in different sets.
build() {
  local module=$1 out=$PWD/bin/test/$2 packages
  packages=$(go -C "$module" list -find -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' "${@:3}" | grep -vE '/test/(e2e|bench)$')
  tr '\n' '\0' <<<"$packages" | xargs -0 go -C "$module" test -c -o "$out/" >&2
  while read -r dir; do printf '%s\0%s\0' "$out/${dir##*/}.test" "$dir"; done <<<"$packages"
}

# The providers' tests mostly wait, so they start first, and more packages run at once than there are cores.
mkdir -p bin/test
{
  build . product ./providers/... ./api/... ./cloudinit/... ./cmd/... ./config/... ./controllers/... ./internal/... ./plugins/...
  build . harness ./test/...
  build plugins/karpenter karpenter ./...
} >bin/test/list
xargs -0 -n 2 -P 8 bash -c '
  binary=${*: -2:1} dir=${*: -1}
  if output=$(cd "$dir" && "$binary" -test.timeout=10m "${@:1:$#-2}" 2>&1); then
    printf "ok  \t%s\t%ds\n" "${dir#"$PWD"/}" $SECONDS
  else
    printf "%s\nFAIL\t%s\n" "$output" "${dir#"$PWD"/}"
    exit 1
  fi' test-unit "$@" <bin/test/list
