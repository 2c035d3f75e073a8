package cloudinit

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Proxy is an HTTP proxy.
type Proxy struct {
	// URL has no credentials.
	URL     string
	NoProxy []string
	Credentials
}

// direct is what never goes through a proxy. The private ranges stand for the networks of
// pods, Services and other nodes, which not every cluster tells of.
var direct = []string{
	"localhost", "127.0.0.0/8", "::1", ".svc", ".cluster.local",
	"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7", "fe80::/10",
}

const (
	proxyFile        = Dir + "/proxy.env"
	runtimeProxyFile = Dir + "/containerd-proxy.env"
	aptConfig        = "/etc/apt/apt.conf.d/90managednode-proxy"
	aptScript        = "/etc/apt/managednode-no-proxy"

	// loadProxy gives the proxy to the user's commands, and to the installers.
	loadProxy = "set -a\n[ ! -e proxy.env ] || . ./proxy.env\nset +a\n"
	// unsetProxy is for kubeadm, which would copy the proxy's password into static pods.
	unsetProxy = "unset http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY\n"
)

// configureDNF edits the file in place, since dnf and yum have no folder for drop-ins.
const configureDNF = `http_proxy=
[ ! -e proxy.env ] || . ./proxy.env
for config in /etc/dnf/dnf.conf /etc/yum.conf; do
  [ -f "$config" ] && [ ! -L "$config" ] || continue
  chmod 600 "$config"
  sed -i '/^proxy *=/d' "$config"
  [ -z "$http_proxy" ] || sed -i "/^\[main\]/a proxy=$http_proxy" "$config"
done
`

// address encodes every special character of the credentials, so that no shell or configuration file needs more quoting.
func (p *Proxy) address() string {
	scheme, host, _ := strings.Cut(strings.TrimSuffix(p.URL, "/"), "://")
	if p.Username == "" {
		return scheme + "://" + host
	}
	return scheme + "://" + strings.ReplaceAll(url.QueryEscape(p.Username)+":"+url.QueryEscape(p.Password), "+", "%20") + "@" + host
}

// bypass returns the value of no_proxy.
func (p *Proxy) bypass(m Machine, server string) (all []string) {
	own := []string{m.Name, string(hostNameOf(m).FQDN)}
	if u, err := url.Parse("//" + strings.TrimPrefix(server, "https://")); err == nil {
		own = append(own, u.Hostname())
	}
	for _, iface := range m.Interfaces {
		for _, prefix := range iface.Addresses {
			own = append(own, prefix.Masked().String())
		}
	}
	for _, item := range slices.Concat(direct, own, p.NoProxy) {
		if item = strings.TrimPrefix(item, "*"); item != "" && !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// files returns none for a nil p.
func (p *Proxy) files(m Machine, join plan) []File {
	if p == nil {
		return nil
	}
	address, bypass := p.address(), p.bypass(m, join.server)
	var env []byte
	for _, v := range [][2]string{{"http_proxy", address}, {"https_proxy", address}, {"no_proxy", strings.Join(bypass, ",")}} {
		env = fmt.Appendf(env, "%s=%s\n%s=%[2]s\n", v[0], shellQuote(v[1]), strings.ToUpper(v[0]))
	}
	var apt []byte
	for _, scheme := range []string{"http", "https"} {
		apt = fmt.Appendf(apt, "Acquire::%s::Proxy %q;\nAcquire::%[1]s::Proxy-Auto-Detect %[3]q;\n", scheme, address, aptScript)
	}
	files := []File{newFile(proxyFile, env), newFile(aptConfig, apt), {aptScript, aptBypass(bypass), 0o755}}
	for _, unit := range join.units {
		source := proxyFile
		if unit == k3sServer {
			// It would copy the usual variables, with the password, into the Jobs that install Helm charts.
			source = runtimeProxyFile
			files = append(files, newFile(source, fmt.Appendf(nil, "CONTAINERD_HTTP_PROXY=%s\nCONTAINERD_HTTPS_PROXY=%[1]s\nCONTAINERD_NO_PROXY=%s\n", shellQuote(address), shellQuote(strings.Join(bypass, ",")))))
		}
		files = append(files, File{dropIn(unit, "proxy"), "[Service]\nEnvironmentFile=" + source, 0o644})
	}
	return files
}

// aptBypass returns a script that tells apt which URLs need no proxy. Its own settings take only whole host names.
func aptBypass(bypass []string) string {
	var patterns []string
	for _, item := range bypass {
		switch prefix, err := netip.ParsePrefix(item); {
		case err == nil && prefix.Addr().Is4():
			patterns = append(patterns, octetPattern(prefix.Masked()))
		case !strings.ContainsAny(item, ":/"):
			patterns = append(patterns, `(.*\.)?`+strings.ReplaceAll(strings.TrimPrefix(item, "."), ".", `\.`))
		}
	}
	return "#!/bin/sh\n! echo \"$1\" | grep -Eqi " + shellQuote(`^[a-z]+://([^/]*@)?(`+strings.Join(patterns, "|")+`)(:[0-9]+)?(/|$)`) + " || echo DIRECT"
}

// octetPattern returns a regular expression for the addresses of an IPv4 network.
func octetPattern(network netip.Prefix) string {
	var octets []string
	for i, first := range network.Addr().As4() {
		free := 8 - min(max(network.Bits()-8*i, 0), 8)
		if free == 8 {
			octets = append(octets, "[0-9]+")
			continue
		}
		var values []string
		for n := range 1 << free {
			values = append(values, fmt.Sprint(int(first)+n))
		}
		octets = append(octets, "("+strings.Join(values, "|")+")")
	}
	return strings.Join(octets, `\.`)
}
