package cloudinit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Disk is a data disk.
type Disk struct {
	Name string
	// Serial is part of the ID_SERIAL that udev gives the disk.
	Serial string
	// Filesystem and MountPath are empty for a raw device.
	Filesystem, MountPath string
	// Blank says that the disk is new, so that it need not be read to its end before it is formatted.
	Blank bool
}

// diskFunctions defines await_disk NAME, and mount_disk NAME FILESYSTEM PATH [blank].
//
// A disk is formatted only if blkid knows nothing on it and it reads as zeros, since data need not have a signature.
// A marker has a format that a reboot interrupted start again. A new file system gets what the image has under the path.
const diskFunctions = `await_disk() {
  for _ in $(seq 60); do
    [ ! -b "/dev/disk/by-managednode/$1" ] || return 0
    sleep 1
  done
  echo "the disk $1 is not attached"
  return 75
}
is_empty() {
  size=$(blockdev --getsize64 "$1") edge=16777216
  cmp -s -n "$edge" "$1" /dev/zero || return
  cmp -s -n "$edge" "$1" /dev/zero "$((size - edge))" || return
  [ "$2" = blank ] || cmp -s -n "$size" "$1" /dev/zero
}
format_disk() {
  command -v "mkfs.$2" >/dev/null || { echo "the disk $1 needs mkfs.$2; add e2fsprogs or xfsprogs to the image"; exit 1; }
  touch "$formatting"
  sync
  if [ "$2" = xfs ]; then mkfs.xfs -q -f "$device"; else mkfs.ext4 -q -F -m 0 "$device"; fi
  if [ -d "$3" ]; then
    staging=$(mktemp -d)
    mount "$device" "$staging"
    cp -a "$3/." "$staging"
    umount "$staging"
    rmdir "$staging"
  fi
  rm "$formatting"
  sync
}
add_to_fstab() {
  grep -qs "^/dev/disk/by-managednode/$1 " /etc/fstab ||
    printf '\n%s\n' "/dev/disk/by-managednode/$1 $3 $2 defaults,nofail,x-systemd.device-timeout=5min,x-systemd.growfs 0 2" >>/etc/fstab
}
mount_disk() {
  device=/dev/disk/by-managednode/$1 formatting=` + Dir + `/formatting-$1 stopped=
  if [ "$(findmnt -rno SOURCE --mountpoint "$3" | tail -n 1)" = "$(readlink -f "$device")" ]; then return 0; fi
  case $3 in /var/lib/containerd*) if systemctl is-active --quiet containerd; then systemctl stop containerd; stopped=yes; fi ;; esac
  found=$(blkid -p -o value -s TYPE -s PTTYPE "$device" | head -n 1)
  if [ -e "$formatting" ] || { [ -z "$found" ] && is_empty "$device" "${4-}"; }; then
    format_disk "$@"
  elif [ "$found" != "$2" ]; then
    echo "the disk $1 holds ${found:-data without a file system}, so it is not formatted as $2; change its filesystem, or wipe it"
    exit 1
  fi
  mkdir -p "$3"
  add_to_fstab "$@"
  systemctl daemon-reload
  systemctl start "$(systemd-escape --path --suffix mount "$3")"
  [ -z "$stopped" ] || systemctl start containerd
}
`

// diskNotAttached is true if the disks step has failed in await_disk. Some clouds attach a disk only after the machine has started.
const diskNotAttached = `[ "$code" -eq 75 ]`

const diskRules = "/etc/udev/rules.d/90-managednode-disks.rules"

// diskStep returns shell that names the disks, mounts them, and keeps the units from starting without the mounts.
// A raw disk holds up only the join, since it can be removed from the machine later.
func diskStep(disks []Disk, units []string) string {
	var commands strings.Builder
	for _, d := range byMountPath(disks) {
		commands.WriteString(d.mount())
	}
	return diskFunctions + nameDisks(disks) + commands.String() + requireMounts(disks, units)
}

// byMountPath puts a folder before those below it.
func byMountPath(disks []Disk) []Disk {
	return slices.SortedStableFunc(slices.Values(disks), func(a, b Disk) int { return cmp.Compare(a.MountPath, b.MountPath) })
}

func nameDisks(disks []Disk) string {
	var rules strings.Builder
	for _, d := range byMountPath(disks) {
		fmt.Fprintf(&rules, `SUBSYSTEM=="block", ENV{DEVTYPE}=="disk", ENV{ID_SERIAL}=="*%s*", SYMLINK+="disk/by-managednode/%s"`+"\n", d.Serial, d.Name)
	}
	return "mkdir -p -m 700 " + Dir + "\n" + writeText(diskRules, rules.String()) + "udevadm control --reload\nudevadm trigger --subsystem-match block\nudevadm settle || true\n"
}

// mount only waits for a raw disk.
func (d Disk) mount() string {
	shell := "await_disk " + shellQuote(d.Name) + "\n"
	if d.MountPath == "" {
		return shell
	}
	if shell += fmt.Sprintf("mount_disk %s %s %s", shellQuote(d.Name), shellQuote(d.Filesystem), shellQuote(d.MountPath)); d.Blank {
		shell += " blank"
	}
	return shell + "\n"
}

func requireMounts(disks []Disk, units []string) (shell string) {
	var needs, checks strings.Builder
	for _, d := range byMountPath(disks) {
		if d.MountPath != "" {
			fmt.Fprintf(&needs, "RequiresMountsFor=%s\n", d.MountPath)
			fmt.Fprintf(&checks, "ExecStartPre=/usr/bin/env mountpoint %s\n", d.MountPath)
		}
	}
	if needs.Len() > 0 {
		for _, unit := range units {
			shell += writeText(dropIn(unit, "disks"), "[Unit]\n"+needs.String()+"[Service]\n"+checks.String())
		}
	}
	return shell + "systemctl daemon-reload"
}

func dropIn(unit, purpose string) string {
	return "/etc/systemd/system/" + unit + ".service.d/managednode-" + purpose + ".conf"
}

// writeText returns shell that writes lines to a file.
func writeText(name, lines string) string {
	return fmt.Sprintf("mkdir -p %s\nprintf %%s %s >%s\n", shellQuote(name[:strings.LastIndex(name, "/")]), shellQuote(lines), shellQuote(name))
}

// HostedScript returns a script that sets up the disks and the routes in a guest which the cloud configures and joins, or "" if there are none.
func HostedScript(interfaces []Interface, disks []Disk) string {
	shell := cloudRoutes(interfaces)
	if len(disks) > 0 {
		shell = "cat >/run/managednode-disks.sh <<'DISKS'\n" + diskStep(disks, kubeletUnits) + `
DISKS
for _ in $(seq 30); do
  code=0
  sh -eu /run/managednode-disks.sh || code=$?
  ` + diskNotAttached + ` || break
done
[ "$code" -eq 0 ]
` + shell
	}
	if shell == "" {
		return ""
	}
	return "#!/bin/sh\nset -eu\n" + shell + "\n"
}
