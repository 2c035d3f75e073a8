package cloudinit

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// Go's own reader of no_proxy is the one that containerd and the kubelet use. apt asks a script.
func TestWhatBypassesTheProxy(t *testing.T) {
	t.Parallel()
	m, g := site(), newTestGuest(t, nil)
	m.Interfaces[0].Addresses = []netip.Prefix{netip.MustParsePrefix("198.51.100.70/26")}
	bypass := m.Guest.Proxy.bypass(m, "api.corp.test:6443")
	proxyFor := (&httpproxy.Config{HTTPProxy: m.Guest.Proxy.address(), NoProxy: strings.Join(bypass, ",")}).ProxyFunc()
	g.write("/bypass", aptBypass(bypass))
	for host, direct := range map[string]bool{
		"api.corp.test:6443": true, "10.96.0.1": true, "172.31.0.1": true, "198.51.100.127": true, "db.default.svc": true, "git.example.com": true,
		"corp.test": false, "172.32.0.1": false, "198.51.100.128": false, "notexample.com": false, "10.0.0.1.test": false,
	} {
		proxy, err := proxyFor(&url.URL{Scheme: "http", Host: host})
		answer, _ := g.sh(g.root+"/bypass", "http://"+host+"/debian")
		if err != nil || (proxy == nil) != direct || (answer == "DIRECT\n") != direct {
			t.Errorf("%s: Go uses %v, %v; apt is told %q", host, proxy, err, answer)
		}
		if proxy == nil {
			continue
		}
		if password, _ := proxy.User.Password(); (Credentials{proxy.User.Username(), password}) != m.Guest.Proxy.Credentials {
			t.Errorf("the credentials are read as %v", proxy.User)
		}
	}
}

func TestAReportHasNoPassword(t *testing.T) {
	t.Parallel()
	for userData, want := range map[string]string{"": "http://corp%5Cops:***@proxy.example.com", "runcmd: [a]": "withheld"} {
		m, g := minimal(), newTestGuest(t, nil)
		m.Guest = Guest{Proxy: site().Guest.Proxy, SecretUserData: userData}
		g.boot(m, kubeadm("1.34.3"), map[string]string{"part-002": `echo "cannot reach $https_proxy"; exit 1`})
		if report := g.report(); !strings.Contains(report, want) || strings.Contains(report, "word") {
			t.Errorf("got %q", report)
		}
	}
}

func TestKubeadmGetsNoProxy(t *testing.T) {
	t.Parallel()
	m, g := minimal(), newTestGuest(t, map[string]string{"kubeadm": `log "kubeadm ${https_proxy-none}"`})
	m.Guest.Proxy = &Proxy{URL: "http://proxy.test"}
	if g.boot(m, kubeadm("1.34.3"), map[string]string{"runcmd": "log runcmd $https_proxy"}); g.read("/log") != "runcmd http://proxy.test\nkubeadm none\n" {
		t.Errorf("got %q", g.read("/log"))
	}
}

func TestAMistakeInASecretIsNotQuoted(t *testing.T) {
	for _, text := range []string{"hunter2", "runcmd: hunter2: [", "runcmdd: [hunter2]", "a: 1\nssh_authorized_keys: [{hunter2: 1}]", "runcmd: ['{{ ds.hunter2 }}']"} {
		if err := CheckSecretUserData(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAK3sServerGivesTheProxyOnlyToContainerd(t *testing.T) {
	t.Parallel()
	g := newTestGuest(t, nil)
	g.runBoothook(Machine{Name: "a", ControlPlane: true, Guest: Guest{Proxy: site().Guest.Proxy}}, K3s{})
	_, source, _ := strings.Cut(strings.TrimSpace(g.read(dropIn("k3s", "proxy"))), g.root)
	if env := g.read(source); strings.Count(env, "CONTAINERD_") != 3 || strings.Count(env, "\n") != 3 {
		t.Errorf("%s has %q", source, env)
	}
}
