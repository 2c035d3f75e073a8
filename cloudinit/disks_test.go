package cloudinit

import (
	"fmt"
	"strings"
	"testing"
)

// Only the real guest has block devices. Here a file stands in for one, and mkfs only says that it has run.
func TestOnlyAnEmptyDiskIsFormatted(t *testing.T) {
	t.Parallel()
	const size = 48 << 20
	for name, c := range map[string]struct {
		// dataAt is where the disk has a byte that is not zero, or negative.
		dataAt                     int64
		signature, blank, refusal  string
		interrupted, wantFormatted bool
	}{
		"a new disk":                    {dataAt: -1, blank: "blank", wantFormatted: true},
		"one that was never written to": {dataAt: -1, wantFormatted: true},
		"its file system":               {signature: "xfs"},
		"another file system":           {signature: "ext4", refusal: "holds ext4"},
		"a partition table":             {signature: "gpt", blank: "blank", refusal: "holds gpt"},
		"data at its start":             {blank: "blank", refusal: "holds data without a file system"},
		"data at its end":               {dataAt: size - 1, blank: "blank", refusal: "holds data without a file system"},
		"data in its middle":            {dataAt: size / 2, refusal: "holds data without a file system"},
		"a format that was interrupted": {signature: "xfs", interrupted: true, wantFormatted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newTestGuest(t, map[string]string{
				"blkid": "echo " + c.signature, "blockdev": fmt.Sprint("echo ", size), "findmnt": "", "mkfs.xfs": "log formatted", "systemd-escape": "echo data.mount",
			})
			content := make([]byte, size)
			if c.dataAt >= 0 {
				content[c.dataAt] = 1
			}
			g.write("/disks/data", string(content))
			g.write("/etc/fstab", "")
			if g.write(Dir+"/join.sh", ""); c.interrupted {
				g.write(Dir+"/formatting-data", "")
			}
			shell := strings.ReplaceAll(guestFolders.ReplaceAllString(diskFunctions, g.root+"$0"), "/dev/disk/by-managednode/", g.root+"/disks/")
			out, err := g.sh("-euc", shell+"mount_disk data xfs "+g.root+"/data "+c.blank)
			if formatted := g.read("/log") != ""; formatted != c.wantFormatted || (err != nil) != (c.refusal != "") || !strings.Contains(out, c.refusal) {
				t.Errorf("formatted: %t; %v: %s", formatted, err, out)
			}
			if mounted := strings.Contains(g.read("/etc/fstab"), "/data xfs"); mounted != (c.refusal == "") {
				t.Errorf("fstab has %q", g.read("/etc/fstab"))
			}
		})
	}
}
