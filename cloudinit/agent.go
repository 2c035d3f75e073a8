package cloudinit

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Agent has the settings that k3s and rke2 share. Both read the same keys, from different files.
type Agent struct {
	// Endpoint is host:port.
	Endpoint string
	// Token has the form that pins the CA. A control-plane node needs the server token.
	Token string
	// InstallVersion is empty to use the binary on the image.
	InstallVersion string
	ExtraConfig    string
	Datastore      Datastore
}

func checkAgentConfig(key string, value *yaml.Node) error {
	switch key {
	case "server", "token", "token-file", "node-name", "node-ip", "with-node-id":
		return fmt.Errorf("%s is set by the operator; remove it", key)
	case "cluster-init", "cluster-reset":
		return fmt.Errorf("%s would start a separate cluster; remove it", key)
	case "node-label", "node-taint", "kubelet-arg":
		return needList(key, value)
	}
	return nil
}

// startAgent waits for the unit, and for the kubelet's certificate, which shows that the server
// took the token and the node password. The unit itself would retry in silence forever. A unit that keeps
// restarting is reported and watched further. It is enabled last, since an agent that cannot join would block the next boot.
const startAgent = `if [ -z "$again" ]; then
systemctl daemon-reload
systemctl restart --no-block %[1]s
elif systemctl is-failed --quiet %[1]s; then
systemctl start --no-block %[1]s
fi
until [ -s %[2]s/agent/client-kubelet.crt ] && systemctl is-active --quiet %[1]s; do
  if systemctl is-failed --quiet %[1]s || [ "$(systemctl show --property NRestarts --value %[1]s)" -ge 3 ] || [ "$(now)" -ge "$deadline" ]; then
    journalctl --no-pager --output cat --lines 20 --unit %[1]s
    exit 1
  fi
  sleep 1
done
systemctl enable %[1]s`

// An agent gets its certificates, which last a year, only when it starts. Its token is long gone by then, so the old
// certificate is its only credential. These restart it when that is 90 days old, which leaves its pods running.
const (
	renewScript = `#!/bin/sh
[ -z "$(find %s/agent/client-kubelet.crt -mtime +89)" ] || systemctl try-restart --no-block %s
`
	renewService = `[Unit]
Description=Renew the certificates of this Kubernetes node
[Service]
Type=oneshot
ExecStart=/bin/sh ` + Dir + `/renew.sh
`
	renewTimer = `[Timer]
OnCalendar=daily
RandomizedDelaySec=12h
Persistent=true
[Install]
WantedBy=timers.target
`
)

func renewalFiles(dataDir, unit string) []File {
	return []File{
		newFile("renew.sh", fmt.Appendf(nil, renewScript, shellQuote(dataDir), unit)),
		{Path: "/etc/systemd/system/managednode-renew.service", Content: renewService, Mode: 0o644},
		{Path: "/etc/systemd/system/managednode-renew.timer", Content: renewTimer, Mode: 0o644},
	}
}

// ownLabels returns the labels in the user's extraConfig, which the operator's node-labels flag would override.
func ownLabels(config document) (labels []string) {
	for key, prefix := range map[string]string{"node-label": "", "kubelet-arg": "node-labels="} {
		if list := config.get(key); list != nil {
			for _, item := range list.Content {
				if label, ok := strings.CutPrefix(strings.TrimPrefix(item.Value, "--"), prefix); ok && label != "" {
					labels = append(labels, label)
				}
			}
		}
	}
	slices.Sort(labels)
	return labels
}

func kubeletFlagsIn(config document) (flags []string) {
	if list := config.get("kubelet-arg"); list != nil {
		for _, item := range list.Content {
			flags = append(flags, strings.TrimPrefix(item.Value, "--"))
		}
	}
	return flags
}

// release returns what the official installer is to install, or "" if it does not run.
func (a Agent) release(m Machine, program string) string {
	switch {
	case a.InstallVersion == "" || m.KubernetesVersion == "":
		return a.InstallVersion
	case m.InstallCommand != "":
		return ""
	}
	return releaseOf(m.KubernetesVersion, program)
}

// role returns the k3s and rke2 name for the machine's role.
func role(m Machine) string {
	if m.ControlPlane {
		return "server"
	}
	return "agent"
}

// planFor returns the plan for program, which is k3s or rke2. install is shell that makes unit ready to start.
func (a Agent) planFor(program, unit string, m Machine, install string) (plan, error) {
	config, err := parseDocument(a.ExtraConfig, checkAgentConfig)
	if err != nil {
		return plan{}, err
	}
	config.set("server", quoted("https://"+a.Endpoint).node())
	config.set("token", quoted(a.Token).node())
	config.set("node-name", quoted(m.Name).node())
	if ip := nodeIP(m); ip != "" && ip != "::" {
		config.set("node-ip", quoted(ip).node())
	}
	for _, t := range m.Taints {
		config.add("node-taint", quoted(t.ToString()).node())
	}
	// Labels go to the kubelet, which sets them once. Those in node-label would come back at every start, even after their removal.
	args := kubeletArgs(m, agentEviction)
	if labels := args["node-labels"]; labels != "" {
		args["node-labels"] = strings.Join(append(ownLabels(config), labels), ",")
	}
	delete(args, "node-ip")
	for _, flag := range flagList(args) {
		config.add("kubelet-arg", quoted(flag).node())
	}
	dataDir := "/var/lib/rancher/" + program
	if own := config.get("data-dir"); own != nil {
		dataDir = own.Value
	}
	files, err := agentRegistries(program, m.Guest.Registries)
	if err != nil {
		return plan{}, err
	}
	files = append(files, a.Datastore.configure(config)...)
	content, err := marshal(config.root)
	path := "/etc/rancher/" + program + "/config.yaml"
	p := plan{program: program, kubeletFlags: kubeletFlagsIn(config), files: append(files, newFile(path, content)), server: a.Endpoint, units: []string{unit}, setLeasedIP: replaceLeasedIP("/^node-ip:/", path)}
	// In a dual-stack cluster an agent exits unless node-ip, if it is set, has both families.
	if ip := nodeIP(m); ip != "" && !strings.Contains(ip, ":") && primaryInterface(m.Interfaces).DHCP6 {
		p.addLeasedIPv6 = `sed -i "/^node-ip: [^:]*\$/s/\"\$/,$ip\"/" ` + shellQuote(path)
	}
	start := fmt.Sprintf(startAgent, unit, shellQuote(dataDir))
	if !m.ControlPlane {
		p.files, start = append(p.files, renewalFiles(dataDir, unit)...), start+"\nsystemctl enable --now managednode-renew.timer"
	}
	if a.release(m, program) == "" {
		p.steps = installSteps(m, program)
	}
	p.steps = append(p.steps, step{program + "-install", install, `[ "$code" -ne 127 ]`}, step{program + "-" + role(m), start, always})
	return p, err
}

// runInstaller returns shell that fetches a script and runs it with the given variables.
// It is not piped, so that a failed download fails the step.
func runInstaller(url, variables string) string {
	return "curl --fail --silent --show-error --location --retry 5 --output install.sh " + url + "\n" + variables + " sh install.sh"
}

func needProgram(name string) string {
	return fmt.Sprintf(`PATH=$PATH:/usr/local/bin:/opt/bin:/opt/rke2/bin
command -v %[1]s || { echo "%[1]s is not on the image; add it, or set install.version in the NodeGroup"; exit 127; }`, name)
}
