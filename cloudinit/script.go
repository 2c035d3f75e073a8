package cloudinit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

const scriptHead = `#!/bin/sh
cd "$(dirname "$0")" || exit
dir=$PWD
mkdir -p state
[ ! -e state/joined ] || exit 0
report() {
  { %s; } >/dev/null 2>&1 || true
}
warn() { echo "$1" >>state/warnings; }
now() { cut -d . -f 1 /proc/uptime; }
deadline=$(($(now) + %d))
`

// awaitReboots defines await_shutdown, which does not return while a shutdown is under way or due within $1 seconds, and
// await_customization. VMware Tools keeps that file while it customizes the guest, and reboots just after removing it.
const awaitReboots = `shutting_down() {
  due=$(sed -n 's/^USEC=\(.*\)......$/\1/p' /run/systemd/shutdown/scheduled) || due=
  [ -n "$due" ] && [ "$due" -le $(($(date +%s) + $1)) ] && return
  busctl --timeout 5 get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager PreparingForShutdown | grep -q true && return
  systemctl list-jobs | grep -Eq ' (shutdown|reboot|poweroff|halt|kexec)\.target +start'
}
await_shutdown() { while shutting_down "$1" 2>/dev/null; do sleep 1; done; }
await_customization() {
  for _ in $(seq 60); do
    [ -e /var/log/.vmware-deploy.INPROGRESS ] || break
    sleep 5
    [ -e /var/log/.vmware-deploy.INPROGRESS ] || sleep 5
  done
  await_shutdown 5
}
`

// runStep runs the function $2 as the step $1, unless an earlier boot finished it. It reports "STEP running", and a
// failure as "STEP CODE BASE64-OF-THE-OUTPUT'S-END". Tokens and passwords in URLs are masked before the cut, which could split one.
// The operator's steps get what runcmd has exported, such as a proxy.
const runStep = `run() {
  mark=state/step-$1 again=
  [ "$1" != commands ] || mark=state/commands
  [ ! -e "$mark.done" ] || return 0
  report "$1 running"
  while :; do
    [ "$1" = commands ] || await_shutdown 300
    interrupted=$(cat "$mark.started" 2>/dev/null)
    echo "x$interrupted" >"$mark.started"
    ([ "$1" = commands ] || [ ! -e state/environment ] || . ./state/environment; set -eu; "$2") >step.log 2>&1
    code=$?
    cat step.log
    [ "$1" != commands ] || [ ! -e secret-commands ] || echo "(withheld, because the group has a cloudInitSecret)" >step.log
    [ "$code" -eq 0 ] || await_shutdown 5
    rm "$mark.started"
    [ "$code" -ne 0 ] || break
    report "$1 $code $(sed -E 's/([a-z0-9]{6}\.)[a-z0-9]{16}/\1***/g; s#(://[^/:@ ]*:)[^@ ]*@#\1***@#g' step.log | tail -c 2000 | base64 | tr -d '\n')"
    { eval "$3" && [ "$(now)" -lt "$deadline" ]; } || exit "$code"
    again=yes
    sleep 10
  done
  touch "$mark.done"
}
`

// scriptTail reports the end, with what went wrong in the user's commands without stopping the join.
const scriptTail = `
touch state/joined
report "join 0$([ ! -s state/warnings ] || { printf ' '; awk '!seen[$0]++' state/warnings | head -n 10 | base64 | tr -d '\n'; })"
`

// deviceByMAC defines a function that prints the name of the interface with the MAC $1.
const deviceByMAC = `device() { ip -o link | awk -F '[:@] ?' -v mac="link/ether $1" 'index($0, mac) { print $2; exit }'; }
`

// findLease sets $ip to the primary interface's address of a family, or to nothing after the given seconds.
const findLease = deviceByMAC + `primary_mac=%s
for _ in $(seq %d); do
  ip=$(ip -o -%d address show dev "$(device "$primary_mac")" scope global | awk '!/temporary|tentative|deprecated/ { sub("/.*", "", $4); print $4; exit }')
  [ -z "$ip" ] || break
  sleep 1
done
`

const needLease = `[ -n "$ip" ] || { echo "no DHCP lease on the primary interface ($primary_mac)"; exit 1; }
`

// InstanceIDPlaceholder takes the place of the cloud's ID for the machine in a provider ID. The join script fills it in.
const InstanceIDPlaceholder = "@instance-id@"

// findInstanceID falls back on the firmware, since not every datasource has the cloud's UUID as its instance ID.
// An ID in EC2's form counts only with 17 digits. Nova makes up ones with eight.
const findInstanceID = `id=$(cat /var/lib/cloud/data/instance-id /sys/class/dmi/id/product_uuid | tr A-F a-f | grep -Exm 1 '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|i-[0-9a-f]{17}')
sed -i "s/` + InstanceIDPlaceholder + `/$id/"`

// beforeCommands are the steps that the user's commands can rely on.
func beforeCommands(m Machine, p plan) []step {
	steps := slices.Clone(p.first)
	if shell := m.Guest.step(); shell != "" {
		steps = append(steps, step{name: "guest", shell: shell})
	}
	if len(m.Disks) > 0 {
		steps = append(steps, step{"disks", diskStep(m.Disks, p.units), diskNotAttached})
	}
	return steps
}

// preparations are the steps that complete a plan with what only the guest can know or do.
func preparations(m Machine, p plan) (steps []step) {
	if shell := routeStep(m); shell != "" {
		steps = append(steps, step{"routes", shell, always})
	}
	if strings.HasSuffix(m.ProviderID, InstanceIDPlaceholder) {
		shell := findInstanceID
		for _, f := range p.files {
			shell += " " + shellQuote(strings.TrimPrefix(f.Path, Dir+"/"))
		}
		steps = append(steps, step{name: "provider-id", shell: shell})
	}
	if mac := leasedMAC(m); mac != "" && p.setLeasedIP != "" {
		steps = append(steps, step{"node-ip", fmt.Sprintf(findLease, shellQuote(mac), 120, 4) + needLease + p.setLeasedIP, always})
	}
	if p.addLeasedIPv6 != "" {
		// A missing lease is not an error, since the cluster may not need one.
		shell := fmt.Sprintf(findLease, shellQuote(strings.ToLower(primaryInterface(m.Interfaces).MAC)), 60, 6) + `[ -z "$ip" ] || ` + p.addLeasedIPv6
		steps = append(steps, step{name: "node-ipv6", shell: shell})
	}
	return steps
}

func joinScript(m Machine, p plan) string {
	var s strings.Builder
	fmt.Fprintf(&s, scriptHead, cmp.Or(m.ReportCommand, ":"), int(cmp.Or(m.JoinTimeout, v1alpha1.DefaultJoinTimeout).Seconds()))
	s.WriteString(awaitReboots + checkpoint + runStep + addCheckpoints + runCommands)
	if m.Guest.Proxy != nil {
		s.WriteString(loadProxy)
	}
	n := 0
	write := func(steps []step) {
		for _, st := range steps {
			// Not indented, which would change a quoted word of several lines.
			fmt.Fprintf(&s, "\nstep%d() {\n%s\n}\nrun %s step%[1]d %[4]s\n", n, st.shell, st.name, shellQuote(cmp.Or(st.retryIf, "false")))
			n++
		}
	}
	if first := beforeCommands(m, p); len(first) > 0 {
		// Or cloud-init would run the user's commands after one of these has failed.
		s.WriteString("take_commands\n")
		write(first)
	}
	s.WriteString(commandsStep)
	write(slices.Concat(preparations(m, p), p.steps))
	return s.String() + scriptTail
}

// replaceLeasedIP returns shell that puts $ip into the lines of a file that a sed address picks.
func replaceLeasedIP(lines, file string) string {
	return fmt.Sprintf(`sed -i %s"$ip/" %s`, shellQuote(lines+"s/"+leasedIP+"/"), shellQuote(file))
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
