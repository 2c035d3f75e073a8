# What the demos share.

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# expect N WHAT COMMAND... fails unless COMMAND prints N lines.
expect() {
  local want=$1 what=$2 got
  shift 2
  got=$("$@" | awk 'END { print NR }')
  if [ "$got" -ne "$want" ]; then
    echo "Expected $want $what, found $got. See the logs in ${LOGS:-bin}." >&2
    return 1
  fi
}

# await N WHAT COMMAND... waits up to four minutes for the same condition.
await() {
  local deadline=$((SECONDS + 240))
  until expect "$@" 2>/dev/null || [ $SECONDS -gt $deadline ]; do sleep 2; done
  expect "$@"
}

expect_nothing_left() {
  show bin/sandbox vms
  expect 0 "VMs, disks and ports" bin/sandbox leftovers
  expect 0 Nodes kubectl get nodes --output=name
  expect 0 "join tokens" kubectl get secrets --namespace=kube-system --output=name
  printf '\nNo VM, disk, port, Node or join token is left.\n'
}
