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
	ntpFile     = Dir + "/ntp-servers"
)

// Each of these scripts puts the files that exist into effect, and takes back what files that are gone had set.
// So one script serves a first boot, a change in place, and the rollback of that change.

// trustCAs knows the trust stores of Debian, Red Hat and SUSE.
const trustCAs = `for store in /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors ''; do
  [ ! -d "$store" ] || break
done
[ -n "$store" ] || { echo "the image has no trust store; add the package ca-certificates to it"; exit 1; }
rm -f "$store"/managednode-*.crt
[ ! -e ca/managednode-0.crt ] || install -m 644 ca/*.crt "$store"
if command -v update-ca-certificates >/dev/null; then update-ca-certificates --fresh; else update-ca-trust extract; fi
`

// configureKernel remembers the value that each parameter had, for when it is removed. A module stays loaded until a reboot.
const configureKernel = `[ ! -e ` + modulesFile + ` ] || xargs modprobe -a <` + modulesFile + `
wanted=$(cut -d ' ' -f 1 ` + sysctlFile + ` 2>/dev/null || true)
touch sysctl.orig
for name in $wanted; do grep -q "^$name " sysctl.orig || echo "$name $(sysctl -n "$name")" >>sysctl.orig; done
while read -r name value; do
  if echo "$wanted" | grep -qxF "$name"; then echo "$name $value"; else sysctl -q -w "$name=$value" >&2 || true; fi
done <sysctl.orig >sysctl.new
mv sysctl.new sysctl.orig
[ -z "$wanted" ] || sysctl -q -p ` + sysctlFile + `
`

// configureNTP comments out chrony's own sources, since it has no way to override them.
const configureNTP = `chrony=$(ls /etc/chrony/chrony.conf /etc/chrony.conf 2>/dev/null | head -n 1)
if [ -n "$chrony" ] && command -v chronyd >/dev/null; then
  own=${chrony%/*}/managednode-ntp.conf unit=chronyd
  sed -i -e "\#^include $own\$#d" -e 's/^#managednode //' "$chrony"
  rm -f "$own"
  if [ -e ntp-servers ]; then
    sed 's/.*/server & iburst/' ntp-servers >"$own"
    sed -i -E -e 's/^(pool|server|sourcedir) /#managednode &/' -e "1i include $own" "$chrony"
  fi
  ! systemctl cat chrony.service >/dev/null 2>&1 || unit=chrony
elif systemctl cat systemd-timesyncd >/dev/null 2>&1; then
  own=/etc/systemd/timesyncd.conf.d/managednode.conf unit=systemd-timesyncd
  mkdir -p "${own%/*}"
  rm -f "$own"
  [ ! -e ntp-servers ] || printf '[Time]\nNTP=\nNTP=%s\n' "$(xargs <ntp-servers)" >"$own"
elif [ -e ntp-servers ]; then
  echo "the image has no time service; add chrony or systemd-timesyncd to it"
  exit 1
fi
if [ -e ntp-servers ]; then systemctl enable "$unit"; systemctl restart "$unit"; elif [ -n "${unit-}" ]; then systemctl try-restart "$unit"; fi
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

func (g Guest) files(m Machine, p plan) (files []File) {
	if shell := g.earlyScript(); shell != "" {
		files = append(files, newFile("early.sh", []byte("set -eu\n"+shell+"touch state/step-early.done\n")))
	}
	if g.SecretUserData != "" {
		files = append(files, newFile("secret-commands", nil))
	}
	return slices.Concat(files, g.caFiles(), g.Proxy.files(m, p), g.kernelFiles(), g.ntpFiles())
}

func (g Guest) caFiles() (files []File) {
	for i, certificate := range g.TrustedCAs {
		files = append(files, newFile(fmt.Sprintf("ca/managednode-%d.crt", i), []byte(certificate)))
	}
	return files
}

func (g Guest) kernelFiles() (files []File) {
	if len(g.KernelModules) > 0 {
		files = append(files, File{modulesFile, strings.Join(g.KernelModules, "\n"), 0o644})
	}
	if len(g.Sysctls) > 0 {
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(g.Sysctls)) {
			fmt.Fprintf(&lines, "%s = %s\n", name, g.Sysctls[name])
		}
		files = append(files, File{sysctlFile, lines.String(), 0o644})
	}
	return files
}

func (g Guest) ntpFiles() []File {
	if len(g.NTPServers) == 0 {
		return nil
	}
	return []File{newFile(ntpFile, []byte(strings.Join(g.NTPServers, "\n")))}
}

// step returns shell that puts the files into effect, or "". It repeats the early script if that has failed, so that the failure is reported.
func (g Guest) step() (shell string) {
	if g.earlyScript() != "" {
		shell += "[ -e state/step-early.done ] || sh early.sh\nsystemctl daemon-reload\nsystemctl try-restart containerd 2>/dev/null || true\n"
	}
	if g.kernelFiles() != nil {
		shell += configureKernel
	}
	if g.ntpFiles() != nil {
		shell += configureNTP
	}
	return strings.TrimSuffix(shell, "\n")
}
