package guest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

var namesDisk = regexp.MustCompile(`ENV\{ID_SERIAL\}=="\*([^"*]*)\*", SYMLINK\+="disk/by-managednode/([^"]+)"`)

// awaitDisks applies the script's udev rules, and returns once each has found its disk.
func awaitDisks(ctx context.Context, script string, hardware Hardware) (map[string]string, error) {
	disks := map[string]string{}
	for _, rule := range namesDisk.FindAllStringSubmatch(script, -1) {
		serial, name := rule[1], rule[2]
		var found []string
		if err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			machine, err := hardware.Read()
			found = slices.DeleteFunc(slices.Clone(machine.DiskSerials), func(s string) bool { return !strings.Contains(s, serial) })
			return len(found) > 0, err
		}); err != nil {
			return nil, fmt.Errorf("the disk %s is not attached: %w", name, err)
		}
		if serial == "" || len(found) > 1 {
			return nil, fmt.Errorf("the serial %q of the disk %s matches %v", serial, name, found)
		}
		disks[name] = found[0]
	}
	return disks, nil
}
