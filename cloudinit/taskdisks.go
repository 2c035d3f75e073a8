package cloudinit

import (
	"fmt"
	"slices"
	"strings"
)

// DisksEdit has all of a machine's data disks, as they are and as they are to be.
type DisksEdit struct{ Old, New []Disk }

// needEmpty defines need_empty NAME PATH. A mount would hide what is there from the programs that use it.
const needEmpty = `need_empty() {
  [ "$(findmnt -rno SOURCE --mountpoint "$2" | tail -n 1)" != "$(readlink -m "/dev/disk/by-managednode/$1")" ] || return 0
  [ -z "$(ls -A "$2" 2>/dev/null)" ] || { echo "$2 is not empty, so the disk $1 is not mounted there; choose another mountPath, or move the files away"; exit 1; }
}
`

// steps mounts a disk at once if it had no mount path. If its mount path is changed or removed, that takes effect at the next boot.
func (e *DisksEdit) steps(p plan) []Step {
	if e == nil {
		return nil
	}
	find := func(disks []Disk, name string) (found Disk) {
		if i := slices.IndexFunc(disks, func(d Disk) bool { return d.Name == name }); i >= 0 {
			found = disks[i]
		}
		return found
	}
	var shell, undo strings.Builder
	shell.WriteString(diskFunctions + needEmpty + nameDisks(e.New))
	shell.WriteString(keepInFstab(e.New))
	for _, d := range byMountPath(e.New) {
		name, path := shellQuote(d.Name), shellQuote(d.MountPath)
		switch was := find(e.Old, d.Name); {
		case was.Name != "" && was.MountPath == d.MountPath:
		case d.MountPath == "":
			shell.WriteString(d.mount())
		case was.MountPath == "":
			fmt.Fprintf(&shell, "need_empty %s %s\n%s", name, path, d.mount())
			fmt.Fprintf(&undo, "umount /dev/disk/by-managednode/%s 2>/dev/null || true\nrm -f formatting-%[1]s\n", name)
		default:
			fmt.Fprintf(&shell, "need_empty %s %s\nmkdir -p %[2]s\n", name, path)
		}
		if d.MountPath != "" {
			fmt.Fprintf(&shell, "add_to_fstab %s %s %s\n", name, shellQuote(d.Filesystem), path)
		}
	}
	return []Step{{
		Name: "disks", Owns: []string{dropIn("*", "disks")}, Edits: []string{diskRules, "/etc/fstab"},
		Shell: shell.String() + requireMounts(e.New, p.units), Undo: "systemctl daemon-reload\n" + undo.String() + "udevadm control --reload",
	}}
}

// keepInFstab returns shell that removes the lines of all data disks but those that the disks have.
func keepInFstab(disks []Disk) string {
	var keep strings.Builder
	for _, d := range disks {
		if d.MountPath != "" {
			fmt.Fprintf(&keep, " -e %s", shellQuote(`\#^/dev/disk/by-managednode/`+d.Name+" "+strings.ReplaceAll(d.MountPath, ".", `\.`)+" #b"))
		}
	}
	return "[ ! -e /etc/fstab ] || sed -i" + keep.String() + ` -e '\#^/dev/disk/by-managednode/#d' /etc/fstab` + "\n"
}

// Growth is what has been added to a running machine.
type Growth struct {
	// Compute says that vCPUs or memory were added.
	Compute bool
	// RootSizeInMb is zero unless the boot disk has grown.
	RootSizeInMb int64
	Disks        []GrownDisk
}

// GrownDisk is a data disk that has grown.
type GrownDisk struct {
	Name, MountPath string
	SizeInMb        int64
}

// growFunctions defines await_size DEVICE MIB, grow_filesystem PATH and grow_root MIB. A cloud's gigabyte may be 7% below a gibibyte.
// growpart fails if there is no room, which is also so after an earlier attempt.
const growFunctions = `await_size() {
  rescan=/sys/class/block/$(basename "$(readlink -f "$1")")/device/rescan
  for _ in $(seq 60); do
    [ ! -e "$rescan" ] || echo 1 >"$rescan"
    [ "$(blockdev --getsize64 "$1")" -lt $(($2 * 976000)) ] || return 0
    sleep 1
  done
  echo "the guest does not see the new size of $1; reboot the node"
  exit 1
}
grow_filesystem() {
  case $(findmnt -no FSTYPE --mountpoint "$1" | tail -n 1) in
    ext*) resize2fs "$(findmnt -nvo SOURCE --mountpoint "$1" | tail -n 1)" ;;
    xfs) xfs_growfs "$1" ;;
    btrfs) btrfs filesystem resize max "$1" ;;
    *) echo "the file system at $1 cannot grow while it is in use; reboot the node"; exit 1 ;;
  esac
}
grow_root() {
  root=$(readlink -f "$(findmnt -nvo SOURCE --mountpoint /)")
  disk=$(lsblk -nrspo NAME,TYPE "$root" | awk '$2 == "disk" { print $1; exit }')
  await_size "$disk" "$1"
  part=$(lsblk -nrspo NAME,TYPE "$root" | awk '$2 == "part" { print $1; exit }')
  if [ -n "$part" ]; then
    command -v growpart >/dev/null || { echo "the node has no growpart; install cloud-guest-utils or cloud-utils-growpart"; exit 1; }
    growpart "$disk" "$(cat "/sys/class/block/${part##*/}/partition")" || {
      sectors() { cat "/sys/class/block/${1##*/}/$2"; }
      [ $(($(sectors "$disk" size) - $(sectors "$part" start) - $(sectors "$part" size))) -lt 65536 ] ||
        { echo "the root partition $part cannot grow to the end of its disk; is it the last one?"; exit 1; }
    }
  fi
  if [ "$(lsblk -ndo TYPE "$root")" = lvm ]; then
    # The volume gets what was added, and none of the space that was free before.
    group=$(lvs --noheadings -o vg_name "$root" | xargs)
    free() { vgs --noheadings -o vg_free_count "$group" | xargs; }
    [ -s "$TASK_DIR/free" ] || free >"$TASK_DIR/free"
    pvresize "${part:-$disk}"
    added=$(($(free) - $(cat "$TASK_DIR/free")))
    [ "$added" -le 0 ] || lvextend --extents "+$added" "$root"
  fi
  grow_filesystem /
}
`

// useCompute is for the distributions that leave new CPUs and memory offline.
const useCompute = `if grep -qs '"policyName": *"[Ss]tatic"' /var/lib/kubelet/cpu_manager_state /var/lib/kubelet/memory_manager_state; then
  echo "the kubelet has a static CPU or memory policy, and would not start with another size; drain the node, delete /var/lib/kubelet/*_manager_state, and reboot it"
  exit 1
fi
for online in /sys/devices/system/cpu/cpu*/online /sys/devices/system/memory/memory*/online; do
  [ "$(cat "$online" 2>/dev/null)" != 0 ] || echo 1 >"$online"
done
`

// steps restarts the kubelet, which reads the machine's capacity only when it starts.
func (g *Growth) steps(p plan) []Step {
	if g == nil {
		return nil
	}
	shell, restarts := growFunctions, g.Compute || g.RootSizeInMb > 0
	if g.RootSizeInMb > 0 {
		shell += fmt.Sprintf("grow_root %d\n", g.RootSizeInMb)
	}
	for _, d := range g.Disks {
		if shell += fmt.Sprintf("await_size /dev/disk/by-managednode/%s %d\n", shellQuote(d.Name), d.SizeInMb); d.MountPath != "" {
			shell += "grow_filesystem " + shellQuote(d.MountPath) + "\n"
			restarts = restarts || slices.Contains([]string{"/var", "/var/lib", "/var/lib/kubelet"}, d.MountPath)
		}
	}
	if g.Compute {
		shell += useCompute
	}
	if restarts {
		shell += restartUnits(p.kubeletUnits())
	}
	return []Step{{Name: "grow", Shell: shell}}
}
