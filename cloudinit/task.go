package cloudinit

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Task is what the agent does to a running machine: all of it, or nothing.
type Task struct {
	// ID tells a repetition of this task from another task.
	ID    string `json:"id"`
	Steps []Step `json:"steps"`
	// Server is the API server or the supervisor, as a URL or as host:port. It may be empty.
	Server string `json:"server,omitempty"`
	// Timeout limits the steps together.
	Timeout time.Duration `json:"timeout"`
}

// Step is one part of a task. The agent carries out its fields in their order here. A step can be repeated.
type Step struct {
	Name string `json:"name"`
	// Owns are patterns of the operator's own files, which Files replace. Edits are patterns of other files that the step may change.
	// A rollback restores both.
	Owns  []string `json:"owns,omitempty"`
	Edits []string `json:"edits,omitempty"`
	// Files must not exist with another content, unless Owns matches them.
	Files   []File        `json:"files,omitempty"`
	SSHKeys *SSHKeysEdit  `json:"sshKeys,omitempty"`
	Netplan *NetplanEdit  `json:"netplan,omitempty"`
	Kubelet *KubeletFlags `json:"kubelet,omitempty"`
	// Shell runs in Dir, and fails at its first command that does. $TASK_DIR is a folder that lasts as long as the task.
	Shell string `json:"shell,omitempty"`
	// Check is how long the kubelet and the API server have to answer again, or zero.
	Check time.Duration `json:"check,omitempty"`

	// Undo runs in a rollback, once the step's files are restored.
	Undo string `json:"undo,omitempty"`
	// Irreversible says that nothing is rolled back once this step has begun.
	Irreversible bool `json:"irreversible,omitempty"`
}

// SSHKeysEdit replaces the operator's keys in authorized_keys.
type SSHKeysEdit struct {
	// Old has the KeyID of each key that the operator has installed.
	Old []string `json:"old,omitempty"`
	// Keys are whole lines.
	Keys []string `json:"keys,omitempty"`
}

// KeyID identifies the key in a line of authorized_keys, whatever its options and its comment. It is empty if the line has none.
// Machines store it for life.
func KeyID(line string) string {
	found := sshKeyLine.FindStringSubmatch(strings.TrimSpace(line))
	if found == nil || strings.HasPrefix(strings.TrimSpace(line), "#") {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(found[3])))[:16]
}

// KeyOptions returns what precedes the key in a line of authorized_keys, and the rest of the line.
func KeyOptions(line string) (options, rest string) {
	if found := sshKeyLine.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
		options = found[1]
	}
	return options, strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), options))
}

// KubeadmFlagsFile is where kubeadm keeps the kubelet's flags.
const KubeadmFlagsFile = "/var/lib/kubelet/kubeadm-flags.env"

// KubeletFlags replaces some of the kubelet's flags.
type KubeletFlags struct {
	// Config is the config.yaml of k3s or rke2, or empty for KubeadmFlagsFile.
	Config string `json:"config,omitempty"`
	// Names are the flags to remove, and Flags those to add, each as name=value.
	Names []string `json:"names"`
	Flags []string `json:"flags,omitempty"`
}

// Edit says what is to change on a running machine, and what the machine has. The new values are in a Machine.
type Edit struct {
	SSHKeys bool
	// OldKeys has the KeyID of each key that the operator has installed.
	OldKeys []string
	// KubeletFlags names the flags that the operator has set, or is to set.
	KubeletFlags []string
	Network      NetworkEdit

	TrustedCAs, Proxy, Registries, NTP, Kernel bool
	// OldRegistries are the hosts that the operator has configured.
	OldRegistries []string

	Disks   *DisksEdit
	Growth  *Growth
	Upgrade *Upgrade
}

// NeedsGuest reports whether the Machine must have its Guest.
func (e Edit) NeedsGuest() bool { return e.TrustedCAs || e.Proxy || e.Registries || e.NTP || e.Kernel }

const (
	// checkTime leaves a rollback time to bring the Node back before Kubernetes evicts its pods, five minutes after it stopped being Ready.
	checkTime = 2 * time.Minute
	// upgradeCheckTime is for a Node that has been drained.
	upgradeCheckTime = 10 * time.Minute
)

// NewTask renders e with the same files and scripts as a first boot. d is nil if the cloud has joined the node. The caller sets the ID.
func NewTask(e Edit, m Machine, d Distribution) (task Task, err error) {
	p := plan{units: kubeletUnits}
	if d != nil {
		if p, err = d.plan(m); err != nil {
			return task, err
		}
	}
	guest, err := e.guestSteps(m, p)
	if err != nil {
		return task, err
	}
	steps := slices.Concat(e.Network.steps(m), guest, e.Disks.steps(p), e.Growth.steps(p), e.kubeletSteps(p))
	check := Step{Name: "check", Check: checkTime}
	if e.Upgrade != nil {
		steps, check.Check = append(steps, e.Upgrade.steps(m, p)...), upgradeCheckTime
	}
	if len(steps) > 0 {
		steps = append(steps, check)
	}
	if e.SSHKeys {
		steps = append(steps, Step{Name: "ssh-keys", SSHKeys: &SSHKeysEdit{Old: e.OldKeys, Keys: m.SSHAuthorizedKeys}})
	}
	return Task{Steps: steps, Server: p.server, Timeout: m.JoinTimeout}, nil
}

// kubeletUnits are the units of which one runs the kubelet. Others may have installed a k3s agent under the server's name.
func (p plan) kubeletUnits() []string {
	units := slices.DeleteFunc(slices.Clone(p.units), func(unit string) bool { return unit == "containerd" })
	if slices.Equal(units, []string{"k3s-agent"}) {
		return append(units, k3sServer)
	}
	return units
}

// restartUnits restarts those that are in use, which leaves their pods running. The check says whether they have come back.
func restartUnits(units []string) string {
	return `systemctl daemon-reload
for unit in ` + strings.Join(units, " ") + `; do
  if systemctl is-enabled --quiet "$unit" 2>/dev/null || systemctl is-active --quiet "$unit"; then
    systemctl reset-failed "$unit" || true
    timeout 90 systemctl restart "$unit" || true
  fi
done
`
}

func (e Edit) kubeletSteps(p plan) []Step {
	if len(e.KubeletFlags) == 0 {
		return nil
	} else if p.program == programNodeadm {
		return []Step{nodeadmKubeletStep(p, e.KubeletFlags)}
	}
	flags := &KubeletFlags{Names: e.KubeletFlags, Flags: flagsNamed(p.kubeletFlags, e.KubeletFlags)}
	if p.program != programKubeadm {
		flags.Config = "/etc/rancher/" + p.program + "/config.yaml"
	}
	restart := restartUnits(p.kubeletUnits())
	return []Step{{Name: "kubelet", Kubelet: flags, Shell: restart, Undo: restart}}
}

func (e Edit) guestSteps(m Machine, p plan) (steps []Step, err error) {
	g, restart := m.Guest, restartUnits(p.units)
	add := func(wanted bool, name string, files []File, shell string, owns ...string) {
		if wanted {
			steps = append(steps, Step{Name: name, Owns: owns, Files: files, Shell: shell, Undo: shell})
		}
	}
	add(e.TrustedCAs, "trusted-cas", g.caFiles(), trustCAs+restart, Dir+"/ca/*.crt")
	if e.Proxy {
		steps = append(steps, Step{
			Name: "proxy", Files: g.Proxy.files(m, p), Shell: configureDNF + restart, Undo: restart,
			Owns: []string{proxyFile, runtimeProxyFile, aptConfig, aptScript, dropIn("*", "proxy")}, Edits: []string{"/etc/dnf/dnf.conf", "/etc/yum.conf"},
		})
	}
	add(e.Kernel, "kernel", g.kernelFiles(), configureKernel, sysctlFile, modulesFile)
	add(e.NTP, "ntp", g.ntpFiles(), configureNTP, ntpFile)
	if e.Registries {
		var step Step
		step, err = e.registriesStep(g.Registries, p)
		steps = append(steps, step)
	}
	return steps, err
}

func (e Edit) registriesStep(registries []Registry, p plan) (step Step, err error) {
	step = Step{Name: "registries", Shell: restartUnits(p.units), Undo: restartUnits(p.units)}
	switch p.program {
	case programNodeadm:
		step = Step{Name: step.Name, Files: mirrorFiles(registries)} // containerd reads them at each pull.
	case programKubeadm:
		step.Files, step.Shell, step.Undo = containerdRegistries(registries), configureContainerd, restartUnits([]string{"containerd"})
		step.Owns, step.Edits = []string{loginsFile}, []string{containerdConfig, Dir + "/containerd-logins.applied"}
	default:
		if len(e.OldRegistries) > 0 {
			step.Owns = []string{registriesFile(p.program)}
		}
		step.Files, err = agentRegistries(p.program, registries)
		return step, err
	}
	for _, host := range e.OldRegistries {
		step.Owns = append(step.Owns, hostsFile(host))
	}
	return step, nil
}
