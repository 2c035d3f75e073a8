// Package console carries a guest's report about its join over the serial console, for any cloud that can read one.
package console

import "regexp"

const marker = "managednode-report"

// ReportCommand is a providers.Capabilities.ReportCommand. It writes to the first serial port on x86 or Arm, since /dev/console
// may be a screen. It writes twice, because a kernel message can land in the middle of a line.
const ReportCommand = `for tty in /dev/ttyS0 /dev/ttyAMA0; do [ ! -c $tty ] || printf '\n` + marker + `<%s>\n' "$1" "$1" | timeout 5 tee $tty; done`

// Tail is how much of the end of a console's log is worth reading. AWS keeps no more.
const Tail = 64 << 10

// report admits only what a step's name, an exit code and base64 are made of.
var report = regexp.MustCompile(marker + `<([-A-Za-z0-9+/= ]+)>`)

// Report returns the last whole report in the end of a console's log, or "". Nothing else of the log is kept.
// Anyone in the guest can write one, and the operator masks secrets when it decodes it.
func Report(log []byte) string {
	all := report.FindAllSubmatch(log[max(0, len(log)-Tail):], -1)
	if len(all) == 0 {
		return ""
	}
	return string(all[len(all)-1][1])
}
