package console

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestReport(t *testing.T) {
	for log, want := range map[string]string{
		"": "",
		"login: \r\nmanagednode-report<join 0>\r\nlogin: ":                                  "join 0",
		"managednode-report<install running>\nmanagednode-report<install 1 YQ==>\n":         "install 1 YQ==",
		"managednode-report<join 1 YQ==>\nmanagednode-report<join 1 Y[ 3.1] eth0: up\nQ==>": "join 1 YQ==",
		"managednode-report<join running>\nmanagednode-report<join 1 Y":                     "join running",
		"managednode-report<\x1b[2J>managednode-report<$(reboot)> password: hunter2":        "",
		"managednode-report<join 0>" + strings.Repeat("\n", Tail):                           "",
	} {
		if got := Report([]byte(log)); got != want {
			t.Errorf("%.60q: got %q, want %q", log, got, want)
		}
	}
}

func TestWhatTheCommandWritesIsReadBack(t *testing.T) {
	g, port := NewWithT(t), filepath.Join(t.TempDir(), "port")
	g.Expect(os.WriteFile(port, nil, 0o600)).To(Succeed())
	command := strings.NewReplacer("/dev/ttyS0", port, "/dev/ttyAMA0", port+"-absent", "! -c", "! -f").Replace(ReportCommand)
	g.Expect(exec.CommandContext(t.Context(), "sh", "-c", command, "sh", "join 1 bm8gcm91dGU=").Run()).To(Succeed())
	g.Expect(os.ReadFile(port)).To(WithTransform(Report, Equal("join 1 bm8gcm91dGU=")))
}
