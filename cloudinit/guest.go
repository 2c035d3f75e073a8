package cloudinit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Guest is a group's guest settings, with the contents of the Secrets that they name.
type Guest struct {
	// Proxy is nil for none.
	Proxy *Proxy
	// TrustedCAs have one PEM certificate each.
	TrustedCAs    []string
	Registries    []Registry
	NTPServers    []string
	Sysctls       map[string]string
	KernelModules []string
	// SecretUserData is more user data, which nothing may quote.
	SecretUserData string
}

// Credentials are empty for none.
type Credentials struct{ Username, Password string }

const (
	sysctlFile  = "/etc/sysctl.d/99-zz-managednode.conf"
	modulesFile = "/etc/modules-load.d/managednode.conf"
)

// trustCAs knows the trust stores of Debian, Red Hat and SUSE.
const trustCAs = `for store in /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors ''; do
  [ ! -d "$store" ] || break
done
[ -n "$store" ] || { echo "the image has no trust store; add the package ca-certificates to it"; exit 1; }
install -m 644 ` + Dir + `/ca/*.crt "$store"
if command -v update-ca-certificates >/dev/null; then update-ca-certificates; else update-ca-trust extract; fi
`

// earlyScript returns what the package manager needs, or "". The boothook runs it, since cloud-init installs packages before any step.
func (g Guest) earlyScript() (shell string) {
	if len(g.TrustedCAs) > 0 {
		shell += trustCAs
	}
	if g.Proxy != nil {
		shell += configureDNF
	}
	return shell
}

func (g Guest) files(m Machine, p plan) (files []file) {
	if shell := g.earlyScript(); shell != "" {
		files = append(files, newFile("early.sh", []byte("set -eu\n"+shell+"touch "+Dir+"/state/step-early.done\n")))
	}
	for i, certificate := range g.TrustedCAs {
		files = append(files, newFile(fmt.Sprintf("ca/managednode-%d.crt", i), []byte(certificate)))
	}
	if g.Proxy != nil {
		files = append(files, g.Proxy.files(m, p)...)
	}
	if len(g.KernelModules) > 0 {
		files = append(files, file{modulesFile, strings.Join(g.KernelModules, "\n"), 0o644})
	}
	if len(g.Sysctls) > 0 {
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(g.Sysctls)) {
			fmt.Fprintf(&lines, "%s = %s\n", name, g.Sysctls[name])
		}
		files = append(files, file{sysctlFile, lines.String(), 0o644})
	}
	if g.SecretUserData != "" {
		files = append(files, newFile("secret-commands", nil))
	}
	return files
}

// step returns shell that puts the files into effect, or "". It repeats the early script if that has failed, so that the failure is reported.
func (g Guest) step() (shell string) {
	if g.earlyScript() != "" {
		shell += "[ -e state/step-early.done ] || sh early.sh\nsystemctl daemon-reload\nsystemctl try-restart containerd 2>/dev/null || true\n"
	}
	for _, module := range g.KernelModules {
		shell += "modprobe " + shellQuote(module) + "\n"
	}
	if len(g.Sysctls) > 0 {
		shell += "sysctl -q -p " + sysctlFile + "\n"
	}
	return strings.TrimSuffix(shell, "\n")
}

// ntp configures cloud-init's module, which knows each distribution's time service.
type ntp struct {
	Enabled bool     `yaml:"enabled"`
	Servers []quoted `yaml:"servers"`
}

func (g Guest) ntp() *ntp {
	if len(g.NTPServers) == 0 {
		return nil
	}
	config := &ntp{Enabled: true}
	for _, server := range g.NTPServers {
		config.Servers = append(config.Servers, quoted(server))
	}
	return config
}
