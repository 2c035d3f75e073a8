package cloudinit

// The user's scripts and runcmd run where cloud-init would run them, but through the join script.
// It records how far they got, so that they resume after a reboot, and reports how they ended.

const commandsHook = "!managednode"

// runCommands moves the scripts out of cloud-init's reach and runs them in its order. A script, or a command of runcmd,
// that a reboot interrupts is run once more. After that it is skipped, since it must be what reboots.
const runCommands = `take_commands() {
  mkdir -p commands
  for script in cloud/instance/scripts/*; do
    if [ -f "$script" ] && [ -x "$script" ] && [ "${script##*/}" != '` + commandsHook + `' ]; then mv -f "$script" commands/; fi
  done
}
run_commands() {
  take_commands
  await_customization
  LC_ALL=C ls commands | while IFS= read -r name; do
    at=$dir/state/script-$name
    [ ! -e "$at.done" ] || continue
    tries=$(cat "$at.tries" 2>/dev/null || true) skip=
    if [ "$tries" = xx ]; then tries= skip=yes; fi
    echo "x$tries" >"$at.tries"
    set -- "$dir/commands/$name"
    if [ "$name" = runcmd ]; then
      add_checkpoints <"$1" >runcmd.sh
      set -- sh "$dir/runcmd.sh"
    elif [ -n "$skip" ]; then
      warn "$name was interrupted by two reboots"
      set -- true
    fi
    (cd / && exec "$@") </dev/null || {
      code=$?
      await_shutdown 5
      [ -e /run/systemd/shutdown/scheduled ] || rm "$at.tries"
      echo "$name exited with code $code"
      exit "$code"
    }
    [ "$name" != runcmd ] || await_shutdown 5
    touch "$at.done"
    await_shutdown 5
  done
}
`

// addCheckpoints copies runcmd with a checkpoint after each whole command, which sh -n finds: a command can span lines and items.
// It stays one shell, as under cloud-init. After a reboot the copy begins with that shell's variables, options and functions,
// except for the variables that bash does not let a script assign.
const addCheckpoints = `add_checkpoints() {
  position=$(cat state/runcmd.position 2>/dev/null || echo 0) n=-1 chunk=
  if [ "$position" -gt 0 ]; then grep -Ev '^((BASH[A-Z_]*|SHELLOPTS|FUNCNAME|GROUPS)=|(E?UID|PPID)=[0-9]+$)' state/runcmd.shell; fi
  cat <<SHELL
managednode_checkpoint() {
  export -p >|'$dir/state/environment'
  { set; export -p; printf 'cd "\$PWD"\numask '; umask; set +o; } >|'$dir/state/runcmd.shell'
  PATH='$PATH' /bin/sh '$dir/join.sh' checkpoint "\$@" || exit
  return "\$2"
}
SHELL
  while IFS= read -r line; do
    n=$((n + 1)) chunk="$chunk$line
"
    printf '{ :\n%s}\n' "$chunk" | sh -n 2>/dev/null || continue
    if ! printf %s "$chunk" | grep -Eqv '^\s*(#|$)'; then :
    elif [ "$n" -le "$position" ]; then
      if printf %s "$chunk" | head -n 1 | grep -Eq '^\s*\w+\s*\(\)'; then printf %s "$chunk"; fi
    elif [ -n "$skip" ]; then
      skip=
      warn "line $n of runcmd was interrupted by two reboots"
      echo "managednode_checkpoint $n 0"
    else
      printf '%smanagednode_checkpoint %s $? && :\n' "$chunk" "$n"
    fi
    chunk=
  done
  printf '%sexit 0\n' "$chunk"
}
`

// checkpoint records that the command which ends in line $2 of runcmd exited with the code $3.
// A failure during a shutdown is not recorded, so that the command runs again.
const checkpoint = `if [ "${1-}" = checkpoint ]; then
  if [ "$3" -ne 0 ]; then
    await_shutdown 5
    warn "line $2 of runcmd exited with code $3"
  fi
  echo "$2" >state/runcmd.position
  : >state/script-runcmd.tries
  await_shutdown 5
  echo x >state/script-runcmd.tries
  exit 0
fi
`

// commandsStep runs first under cloud-init, and then under the join's unit if that did not finish. The unit does not
// repeat a failure at once, but does when it is started again. It waits for the process that power_state leaves behind.
const commandsStep = `if [ "${1-}" = commands ]; then
  rm -f state/commands.failed
  trap '[ $? -eq 0 ] || touch state/commands.failed' EXIT
elif rm state/commands.failed 2>/dev/null; then
  exit 1
fi
run commands run_commands false
[ "${1-}" != commands ] || exit 0
if [ -d cloud ]; then
  for _ in $(seq 120); do
    grep -qsx cloud-init /proc/[0-9]*/comm || break
    sleep 1
  done
  sed -n "s/^ *\"('\([-_a-z]*\)'.*/the cloud-init module \1 failed/p" cloud/data/result.json >>state/warnings
  if grep -Eqs 'Ignoring jinja template|Could not render jinja|Failed at merging' /var/log/cloud-init.log; then
    warn "cloud-init could not render or read a part of the user data"
  fi
fi
`
