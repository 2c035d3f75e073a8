package cloudinit

import (
	"strings"
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// fakeIP answers as iproute2 does for a guest whose second card has the lease 10.1.2.3.
const fakeIP = `case "$*" in
"-o link")
  printf '%s\n' '2: ens192: <UP> mtu 1500 qdisc mq state UP\    link/ether 00:50:56:00:00:01 brd ff:ff:ff:ff:ff:ff' \
    '3: ens224: <UP> mtu 1500 qdisc mq state UP\    link/ether 00:50:56:00:00:0a brd ff:ff:ff:ff:ff:ff' ;;
*"-6 "*"dev ens224"*) printf '3: ens224    inet6 %s\n' 'fd00::7/64 scope global temporary dynamic' 'fd00::9/128 scope global dynamic' ;;
*"dev ens224"*) echo '3: ens224    inet 10.1.2.3/24 brd 10.1.2.255 scope global dynamic ens224' ;;
*) echo '2: ens192    inet 10.9.9.9/24 brd 10.9.9.255 scope global dynamic ens192' ;;
esac
`

// runScript runs a machine's join script in a real shell, with the given programs in place of the guest's.
func runScript(t *testing.T, m Machine, d Distribution, programs map[string]string) (string, error) {
	t.Helper()
	g := newTestGuest(t, programs)
	m.JoinTimeout = time.Second
	g.runBoothook(m, d)
	return g.join()
}

func TestScriptPutsThePrimaryLeaseIntoNodeIPAndNowhereElse(t *testing.T) {
	t.Parallel()
	for _, v := range []string{"1.30.0", "1.31.0"} {
		k := kubeadm(v)
		k.KubeletExtraArgs = map[string]v1alpha1.KubeletArg{"address": leasedIP, "pod-cidr": leasedIP}
		out, err := runScript(t, leased(), k, map[string]string{"ip": fakeIP, "kubeadm": "#!/bin/sh\ncat \"$3\"\n"})
		if err != nil || !strings.Contains(out, `"10.1.2.3,fd00::5"`) || strings.Count(out, leasedIP) != 2 {
			t.Errorf("kubeadm %s: %v:\n%s", v, err, out)
		}
	}
}

func TestScriptSetsRoutesAndProviderIDWhereTheCloudCannot(t *testing.T) {
	t.Parallel()
	const id = "6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11"
	for name, files := range map[string]map[string]string{
		"from the datasource": {"/var/lib/cloud/data/instance-id": id + "\n", "/sys/class/dmi/id/product_uuid": "00000000-0000-0000-0000-000000000000\n"},
		"from the firmware":   {"/var/lib/cloud/data/instance-id": "i-0000001a\n", "/sys/class/dmi/id/product_uuid": strings.ToUpper(id) + "\n"},
	} {
		g := newTestGuest(t, map[string]string{"kubeadm": `cat "$3"`, "systemctl": `[ "$1 $#" != "start 2" ] || cat "$ROOT/etc/systemd/system/$2"`})
		for path, content := range files {
			g.write(path, content)
		}
		g.runBoothook(hosted(), kubeadm("1.34.3"))
		out, err := g.join()
		if err != nil || !strings.Contains(out, `"cloud://`+id+`"`) || !strings.Contains(out, "ip route replace 172.30.0.0/16 via 10.0.0.253 metric 100\n") {
			t.Errorf("%s: %v:\n%s", name, err, out)
		}
	}
}

func TestScriptTakesAnEC2InstanceID(t *testing.T) {
	t.Parallel()
	g := newTestGuest(t, map[string]string{"kubeadm": `cat "$3"`, "systemctl": ":"})
	g.write("/var/lib/cloud/data/instance-id", "i-0123456789abcdef0\n")
	g.write("/sys/class/dmi/id/product_uuid", "ec2b5a52-64d5-4b0c-9a55-0d7f4f0a1c11\n")
	g.runBoothook(hosted(), kubeadm("1.34.3"))
	if out, err := g.join(); err != nil || !strings.Contains(out, `"cloud://i-0123456789abcdef0"`) {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestScriptLetsNodeadmRunOnlyAfterTheOtherSteps(t *testing.T) {
	t.Parallel()
	m := hosted()
	m.ProviderID = ""
	// nodeadm-config has failed by the second attempt.
	systemctl := `[ "$1" != is-failed ] || exec test -e tried
echo "$*$([ ! -e state/nodeadm ] || echo ', allowed')"; [ "$1" != restart ] || ! touch tried`
	out, err := runScript(t, m, Nodeadm{}, map[string]string{"nodeadm": ":", "systemctl": systemctl, "journalctl": "echo Unauthorized"})
	if err == nil || !strings.Contains(out, "start managednode-routes.service\nrestart nodeadm-run --job-mode=ignore-requirements, allowed\nUnauthorized\n"+
		"restart nodeadm-run --job-mode=replace, allowed\n") {
		t.Errorf("%v:\n%s", err, out)
	}
}

// agentGuest has a systemd in which starting the agent runs onStart, and no unit yet.
func agentGuest(onStart string) map[string]string {
	return map[string]string{
		"ip":         fakeIP,
		"curl":       "#!/bin/sh\necho \"$@\"; echo 'env | grep ^INSTALL_ | sort' >install.sh",
		"journalctl": "#!/bin/sh\necho Node password rejected",
		"systemctl": `#!/bin/sh
case $1 in
cat) exit 1 ;;
restart) echo "$@"; cat "$ROOT"/etc/systemd/system/k3s*.service "$ROOT"/etc/rancher/*/config.yaml 2>/dev/null; ` + onStart + `
;;
is-failed) [ -e failed ] ;;
show) echo 0 ;;
esac`,
	}
}

func TestAnAgentGetsBothLeasesAsItsNodeIP(t *testing.T) {
	t.Parallel()
	m, programs := leased(), agentGuest("touch failed")
	m.Interfaces[1].Addresses, programs["k3s"] = nil, ""
	if out, _ := runScript(t, m, K3s{}, programs); !strings.Contains(out, `node-ip: "10.1.2.3,fd00::9"`) {
		t.Errorf("got:\n%s", out)
	}
}

func TestAnAgentsLabelsAreSetOnlyAtRegistration(t *testing.T) {
	t.Parallel()
	p, err := K3s{Agent{ExtraConfig: "node-label: [own=1]"}}.plan(Machine{Labels: map[string]string{"tier": "db"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := p.files[0].Content; !strings.HasPrefix(got, "node-label:\n  - own=1\nserver:") || !strings.Contains(got, `"node-labels=own=1,tier=db"`) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAgentScripts(t *testing.T) {
	t.Parallel()
	admittedIn := func(dir string) string {
		return "mkdir -p " + shellQuote(dir) + "/agent; echo certificate >" + shellQuote(dir) + "/agent/client-kubelet.crt; "
	}
	admitted := admittedIn("../rancher/k3s") + admittedIn("../rancher/rke2")
	preinstalled := agent("server.test:6443", "", "")
	for name, test := range map[string]struct {
		distribution    Distribution
		binary, onStart string
		fails           bool
		want            []string
	}{
		"a bare k3s gets a unit and its lease": {K3s{preinstalled}, "k3s", admitted, false, []string{"/k3s agent\n", `node-ip: "10.1.2.3,fd00::5"`, "restart --no-block k3s-agent"}},
		"rke2 uses its own unit":               {RKE2{preinstalled}, "rke2", admitted, false, []string{"restart --no-block rke2-agent"}},
		"data-dir is followed":                 {K3s{agent("server.test:6443", "", `data-dir: "it's here"`)}, "k3s", admittedIn("it's here") + "touch failed", false, []string{"restart"}},
		"a missing binary is named":            {RKE2{preinstalled}, "none", admitted, true, []string{"rke2 is not on the image"}},
		"a refused agent shows its journal":    {K3s{preinstalled}, "k3s", "touch failed", true, []string{"Node password rejected"}},
		"the k3s installer makes an agent": {
			K3s{agent("server.test:6443", "v1.34.3+k3s1", "")}, "none", admitted, false,
			[]string{"https://get.k3s.io", "INSTALL_K3S_EXEC=agent\nINSTALL_K3S_SKIP_ENABLE=true\nINSTALL_K3S_SKIP_START=true\nINSTALL_K3S_VERSION=v1.34.3+k3s1\n"},
		},
		"the rke2 installer makes an agent": {
			RKE2{agent("server.test:9345", "v1.34.3+rke2r1", "")}, "none", admitted, false,
			[]string{"https://get.rke2.io", "INSTALL_RKE2_TYPE=agent\nINSTALL_RKE2_VERSION=v1.34.3+rke2r1\n"},
		},
	} {
		programs := agentGuest(test.onStart)
		programs[test.binary] = "#!/bin/sh\n"
		out, err := runScript(t, leased(), test.distribution, programs)
		for _, want := range test.want {
			if (err != nil) != test.fails || !strings.Contains(out, want) {
				t.Errorf("%s: got %v, want %q in:\n%s", name, err, want, out)
			}
		}
	}
}
