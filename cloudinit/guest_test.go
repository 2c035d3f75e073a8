package cloudinit

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// testGuest runs the operator's shell for real, with the guest's folders under root and stand-ins for its programs.
type testGuest struct {
	t    *testing.T
	root string
}

var guestFolders = regexp.MustCompile(`(/var/lib|/var/log|/etc|/run/systemd|/sys/class|/proc)/`)

// In this guest a second passes with each sleep, and a shutdown ends all processes at the next one.
var standIns = map[string]string{
	"reboot":    `touch "$ROOT/stopping"`,
	"sleep":     `[ ! -e "$ROOT/stopping" ] || kill -KILL 0; echo $(($(cat "$ROOT/proc/uptime") + $1)) >"$ROOT/proc/uptime"`,
	"systemctl": `[ "$1" != list-jobs ] || [ ! -e "$ROOT/stopping" ] || echo '9 reboot.target start waiting'`,
	"busctl":    `echo b false`,
	"sync":      "",
	"send":      `echo "$1" >"$ROOT/report"`,
	"kubeadm":   `echo "kubeadm $*" >>"$ROOT/log"`,
	"log":       `echo "$*" >>"$ROOT/log"`,
}

func newTestGuest(t *testing.T, programs map[string]string) testGuest {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the script is for a Linux guest")
	}
	g := testGuest{t, t.TempDir()}
	for _, set := range []map[string]string{standIns, programs} {
		for name, shell := range set {
			g.write("/bin/"+name, "#!/bin/sh\n"+shell+"\n")
		}
	}
	g.write("/proc/uptime", "0\n")
	g.write("/var/lib/cloud/instance/sem/config_runcmd", "")
	g.write("/var/lib/cloud/data/result.json", "{}\n")
	return g
}

func (g testGuest) write(path, content string) {
	g.t.Helper()
	if err := os.MkdirAll(filepath.Dir(g.root+path), 0o700); err != nil {
		g.t.Fatal(err)
	}
	// A process that another test forks now would inherit the open file, and running the file would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(g.root+path, []byte(content), 0o700); err != nil {
		g.t.Fatal(err)
	}
}

// read returns "" for a file that does not exist.
func (g testGuest) read(path string) string {
	content, _ := os.ReadFile(g.root + path)
	return string(content)
}

func (g testGuest) sh(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", args...)
	cmd.Env, cmd.SysProcAttr = []string{"ROOT=" + g.root, "PATH=" + g.root + "/bin:/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (g testGuest) runBoothook(m Machine, d Distribution) {
	g.t.Helper()
	_, parts := renderParts(g.t, m, d)
	g.write("/boothook", guestFolders.ReplaceAllString(parts[0].body, g.root+"$0"))
	if out, err := g.sh(g.root + "/boothook"); err != nil {
		g.t.Fatalf("the boothook failed: %v: %s", err, out)
	}
}

// join runs the join's unit.
func (g testGuest) join() (string, error) { return g.sh(g.root + Dir + "/join.sh") }

// boot runs the boothook, the user's scripts and the unit as cloud-init and systemd would, and again after each reboot. It returns the number of boots.
func (g testGuest) boot(m Machine, d Distribution, scripts map[string]string) int {
	g.t.Helper()
	const scriptDir, ran = "/var/lib/cloud/instance/scripts/", "/var/lib/cloud/instance/sem/config_scripts_user"
	for boots := 1; boots < 10; boots++ {
		for name, content := range scripts {
			if name != "runcmd" || boots == 1 {
				g.write(scriptDir+name, "#!/bin/sh\n"+content+"\n")
			}
		}
		g.runBoothook(m, d)
		if g.read(ran) == "" {
			g.write(ran, "ran")
			out, _ := g.sh(g.root + scriptDir + commandsHook) // How it ended is in the report.
			g.t.Log(out)
		}
		out, _ := g.join()
		g.t.Log(out)
		if os.Remove(g.root+"/stopping") != nil {
			return boots
		}
	}
	g.t.Fatalf("the guest keeps rebooting:\n%s", g.read("/log"))
	return 0
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func renderParts(t failer, m Machine, d Distribution) (string, []part) {
	t.Helper()
	text, err := UserData(m, d)
	if err != nil || !plainASCII.Match(text) {
		t.Fatalf("%v, or it is not ASCII:\n%s", err, text)
	}
	parts, err := readMessage(string(text))
	if err != nil || !strings.HasPrefix(parts[0].body, "#cloud-boothook\n") {
		t.Fatalf("%v:\n%s", err, text)
	}
	return string(text), parts
}
