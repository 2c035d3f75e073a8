package cloudinit

import (
	"encoding/base64"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const joined = "kubeadm join --config kubeadm.yaml\n"

// report returns the guest's last report, with its output decoded.
func (g testGuest) report() string {
	words := strings.Fields(g.read("/report"))
	if len(words) == 3 {
		output, err := base64.StdEncoding.DecodeString(words[2])
		if err != nil {
			g.t.Fatal(err)
		}
		words[2] = strings.TrimSpace(string(output))
	}
	return strings.Join(words, " ")
}

// sh is dash on Debian and its kin, and bash on RHEL.
func TestUserCommandsRunBeforeTheJoin(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dash", "bash"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell, err := exec.LookPath(name)
			if err != nil {
				t.Skip(err)
			}
			testUserCommands(t, shell)
		})
	}
}

func testUserCommands(t *testing.T, shell string) {
	const rebootOnce = `[ -e "$ROOT/once" ] || { touch "$ROOT/once"; reboot; `
	for name, test := range map[string]struct {
		script, runcmd string
		boots          int
		log, report    string
	}{
		"none":                  {boots: 1, log: joined, report: "join 0"},
		"in cloud-init's order": {"log script $PWD", "log runcmd", 1, "script /\nruncmd\n" + joined, "join 0"},
		"runcmd is one shell": {
			"", "if true\nthen\nlog a\nfi\n# note\n\nlog $(cat <<E\nb\nE\n) \\\nc\nset -eu\n(exit 3) && log no\nlog $?", 1,
			"a\nb c\n3\n" + joined, "join 0 line 13 of runcmd exited with code 3",
		},
		"runcmd goes on after its reboot, with its state": {
			"log script", "cd /usr; x='a\nb'; umask 027; set -u\nf() {\nlog f $x\n}\nlog before\nreboot\nf\nlog $PWD $(umask)", 2,
			"script\nbefore\nf a b\n/usr 0027\n" + joined, "join 0",
		},
		"several reboots":             {"", "reboot\nlog a\nreboot\nlog b\nreboot", 4, "a\nb\n" + joined, "join 0"},
		"a reboot and an exit":        {"", "log a\n" + rebootOnce + "exit 0; }\nlog b", 2, "a\nb\n" + joined, "join 0"},
		"a script that ends in one":   {"log script; reboot", "log runcmd", 2, "script\nruncmd\n" + joined, "join 0"},
		"an interrupted script":       {rebootOnce + "sleep 9; }; log script", "", 2, "script\n" + joined, "join 0"},
		"a failure during a shutdown": {rebootOnce + "exit 1; }; log script", "", 2, "script\n" + joined, "join 0"},
		"a script that always reboots": {
			"reboot; sleep 9", "log runcmd", 3, "runcmd\n" + joined, "join 0 part-002 was interrupted by two reboots",
		},
		"a command that always reboots": {
			"", "log a\nreboot; sleep 9\nlog b", 3, "a\nb\n" + joined, "join 0 line 2 of runcmd was interrupted by two reboots",
		},
		"a failed script stops the join": {"log once; echo no disk; exit 4", "log runcmd", 1, "once\n", "commands 4 no disk\npart-002 exited with code 4"},
		"so does set -e":                 {"", "set -e\nlog a\nfalse\nlog b", 1, "a\n", "commands 1 runcmd exited with code 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scripts := map[string]string{}
			for name, content := range map[string]string{"part-002": test.script, "runcmd": test.runcmd} {
				if content != "" {
					scripts[name] = content
				}
			}
			g := newTestGuest(t, nil)
			if err := os.Symlink(shell, g.root+"/bin/sh"); err != nil {
				t.Fatal(err)
			}
			if boots := g.boot(minimal(), kubeadm("1.34.3"), scripts); boots != test.boots || g.read("/log") != test.log || g.report() != test.report {
				t.Errorf("got %d boots, %q and %q; want %d, %q and %q", boots, g.read("/log"), g.report(), test.boots, test.log, test.report)
			}
		})
	}
}

func TestTheJoinGetsWhatRuncmdExportedAndRunsOnce(t *testing.T) {
	t.Parallel()
	g := newTestGuest(t, map[string]string{"kubeadm": `log "$HTTPS_PROXY"`})
	for range 2 {
		g.boot(minimal(), kubeadm("1.34.3"), map[string]string{"runcmd": "export HTTPS_PROXY=proxy.test"})
	}
	if got := g.read("/log"); got != "proxy.test\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheJoinWaitsForAComingReboot(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(testGuest){
		"a scheduled shutdown": func(g testGuest) { g.write("/run/systemd/shutdown/scheduled", "USEC=1000000\nMODE=reboot\n") },
		"a delayed shutdown":   func(g testGuest) { g.write("/bin/busctl", "#!/bin/sh\necho b true\n") },
		"guest customization":  func(g testGuest) { g.write("/var/log/.vmware-deploy.INPROGRESS", "") },
		"power_state":          func(g testGuest) { g.write("/proc/7/comm", "cloud-init\n") },
	} {
		g := newTestGuest(t, map[string]string{"sleep": "log waited; kill -KILL 0"})
		prepare(g)
		g.runBoothook(minimal(), kubeadm("1.34.3"))
		if _, err := g.join(); err == nil || g.read("/log") != "waited\n" {
			t.Errorf("%s: got %v and %q", name, err, g.read("/log"))
		}
	}
}

func TestAnInterruptedModuleIsRepeatedOnce(t *testing.T) {
	t.Parallel()
	const semaphore = "/var/lib/cloud/instance/sem/config_chef"
	g := newTestGuest(t, nil)
	g.runBoothook(minimal(), kubeadm("1.34.3"))
	for _, want := range []string{"", "ran"} {
		g.write(semaphore, "ran")
		if err := os.Chtimes(g.root+semaphore, time.Time{}, time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		if g.runBoothook(minimal(), kubeadm("1.34.3")); g.read(semaphore) != want {
			t.Errorf("the module's semaphore is %q, want %q", g.read(semaphore), want)
		}
	}
}

func TestAnInterruptedKubeadmResumes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		left         string
		controlPlane bool
		then         string
	}{
		{"nothing", false, joined},
		{"bootstrap-kubelet.conf", false, "kubeadm join --config kubeadm.yaml --skip-phases preflight\n"},
		{"kubelet.conf", false, ""},
		{"kubelet.conf", true, "kubeadm join phase control-plane-join all --config kubeadm.yaml\n"},
	} {
		g := newTestGuest(t, map[string]string{"kubeadm": `log kubeadm "$@"; cd "$ROOT/etc"
[ -d kubernetes ] || { mkdir kubernetes; touch kubernetes/` + test.left + `; reboot; exit 1; }`})
		m := minimal()
		m.ControlPlane = test.controlPlane
		if g.boot(m, kubeadm("1.34.3"), nil); g.read("/log") != joined+test.then || g.report() != "join 0" {
			t.Errorf("%+v: got %q and %q", test, g.read("/log"), g.report())
		}
	}
}

func TestANewTokenIsUsedAfterAReboot(t *testing.T) {
	t.Parallel()
	g := newTestGuest(t, map[string]string{"ip": fakeIP, "kubeadm": `grep -q renewed "$3" && grep -q 10.1.2.3 "$3"`})
	k := kubeadm("1.34.3")
	if g.boot(leased(), k, nil); g.report() != "kubeadm-join 1" {
		t.Fatalf("got %q", g.report())
	}
	k.Token = "renewed"
	if g.boot(leased(), k, nil); g.report() != "join 0" {
		t.Errorf("got %q", g.report())
	}
}

func TestTheJoinKeepsTryingUntilItsTimeout(t *testing.T) {
	t.Parallel()
	const ready = `[ "$(cat "$ROOT/proc/uptime")" -ge 400 ]`
	// Time passes faster here, so that the test starts fewer processes.
	const sleep = `echo $(($(cat "$ROOT/proc/uptime") + 100)) >"$ROOT/proc/uptime"`
	agentWith := func(restarts string) map[string]string {
		return map[string]string{"sleep": sleep, "k3s": "", "journalctl": "", "systemctl": `case $1 in
is-active) ` + ready + ` ;; is-failed) exit 1 ;; show) echo ` + restarts + ` ;; esac`}
	}
	for name, test := range map[string]struct {
		distribution Distribution
		programs     map[string]string
		failure      string
	}{
		"a slow agent":           {K3s{}, agentWith("0"), "k3s-agent 1"},
		"an agent that restarts": {K3s{}, agentWith("5"), "k3s-agent 1"},
		"an unreachable cluster": {
			kubeadm("1.34.3"), map[string]string{"sleep": sleep, "kubeadm": ready + ` || { echo error execution phase preflight; exit 1; }`}, "kubeadm-join 1",
		},
	} {
		for timeout, want := range map[time.Duration]string{3 * time.Minute: test.failure, 10 * time.Minute: "join 0"} {
			g, m := newTestGuest(t, test.programs), minimal()
			g.write("/var/lib/rancher/k3s/agent/client-kubelet.crt", "certificate")
			m.JoinTimeout = timeout
			if g.boot(m, test.distribution, nil); !strings.HasPrefix(g.report(), want) {
				t.Errorf("%s, with %s: got %q, want %q", name, timeout, g.report(), want)
			}
		}
	}
}

func TestAFailedModuleIsReported(t *testing.T) {
	t.Parallel()
	g := newTestGuest(t, nil)
	g.write("/var/lib/cloud/data/result.json", `{"v1": {"errors": [`+"\n"+`   "('package-update-upgrade-install', ProcessExecutionError(\"secret\"))"`+"\n]}}\n")
	if g.boot(minimal(), kubeadm("1.34.3"), nil); g.report() != "join 0 the cloud-init module package-update-upgrade-install failed" {
		t.Errorf("got %q", g.report())
	}
}

func TestAnAgentIsRestartedLongBeforeItsCertificateExpires(t *testing.T) {
	t.Parallel()
	const certificate = "/var/lib/rancher/rke2/agent/client-kubelet.crt"
	g := newTestGuest(t, map[string]string{"rke2": "", "systemctl": `case $1 in enable | try-restart) log "$@" ;; esac`})
	g.write(certificate, "certificate")
	if g.boot(minimal(), RKE2{}, nil); !strings.Contains(g.read("/log"), "enable --now managednode-renew.timer\n") {
		t.Fatalf("the timer is not enabled:\n%s", g.read("/log"))
	}
	for days, want := range map[time.Duration]string{80: "", 91: "try-restart --no-block rke2-agent\n"} {
		g.write("/log", "")
		if err := os.Chtimes(g.root+certificate, time.Time{}, time.Now().Add(-days*24*time.Hour)); err != nil {
			t.Fatal(err)
		}
		if out, err := g.sh(g.root + Dir + "/renew.sh"); err != nil || g.read("/log") != want {
			t.Errorf("after %d days: got %v, %q: %s", days, err, g.read("/log"), out)
		}
	}
}
