package cloudinit

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Dir is where the join's files go in the guest. Not under /run, which a
// reboot after package upgrades would empty before the join.
const Dir = "/var/lib/managednode"

// Distribution is one way to join a cluster.
type Distribution interface {
	plan(m Machine) (plan, error)
}

// plan is what a guest does to join.
type plan struct {
	files []File
	// first are the steps that precede all others, and steps those that follow the user's commands.
	first, steps []step
	// parts are for a program that reads the user data itself.
	parts []part
	// program is kubeadm, k3s, rke2 or nodeadm, or empty if it is not known.
	program string
	// kubeletFlags are those that the files give the kubelet, in order, each as name=value.
	kubeletFlags []string
	// server is the API server or the supervisor, as a URL or as host:port.
	server string
	// units run the kubelet and the container runtime.
	units []string
	// setLeasedIP is shell that puts $ip in the place of leasedIP. It is empty if the files have no node IP.
	setLeasedIP string
	// addLeasedIPv6 is shell that adds $ip to a node IP that has no IPv6 address. It is empty if none is needed.
	addLeasedIPv6 string
}

// step is shell that runs in Dir, and fails at its first command that does.
// $interrupted has one character for each reboot that has interrupted it.
type step struct {
	name, shell string
	// retryIf is shell that decides, after a failure, whether to try again until the join's timeout. Empty means never.
	retryIf string
}

const always = "true"

// kubeletUnits are the units of a node whose kubelet and containerd are programs of their own.
var kubeletUnits = []string{"containerd", "kubelet"}

// File is a file in the guest.
type File struct {
	Path    string      `json:"path"`
	Content string      `json:"content"`
	Mode    fs.FileMode `json:"mode"`
}

// newFile returns a file that only root can read. It puts a relative name in Dir.
func newFile(name string, content []byte) File {
	if !path.IsAbs(name) {
		name = path.Join(Dir, name)
	}
	return File{name, string(content), 0o600}
}

// Validate says, by line, what is wrong with the YAML that the user gave d.
func Validate(d Distribution) error {
	_, err := d.plan(Machine{})
	return err
}

// UserData renders the multi-part message that joins m. It contains the join token.
// The user's own text is in parts of its own, between the operator's boothook and cloud-config.
func UserData(m Machine, d Distribution) ([]byte, error) {
	p, err := d.plan(m)
	if err != nil {
		return nil, err
	}
	defaults, err := marshal(systemConfig{hostNameOf(m), sshKeysOf(m)})
	if err != nil {
		return nil, err
	}
	files := slices.Concat(p.files, routeFiles(m), m.Guest.files(m, p), []File{newFile(SystemConfigPath, defaults), newFile("join.sh", []byte(joinScript(m, p)))})
	fromUser, err := userParts(m.CloudConfig, slices.Concat(files, unitFiles))
	if err != nil {
		return nil, err
	}
	fromSecret, err := secretParts(m.Guest.SecretUserData, slices.Concat(files, unitFiles))
	if err != nil {
		return nil, err
	}
	config, err := marshal(cloudConfig{hostNameOf(m), sshKeysOf(m)})
	if err != nil {
		return nil, err
	}
	last := newPart(typeCloudConfig, cloudConfigHeader+string(config))
	last.header.Set(headerMerge, mergeByAdding)
	return writeMessage(slices.Concat([]part{newPart(typeBoothook, boothook(files))}, p.parts, fromUser, fromSecret, []part{last})), nil
}

type cloudConfig struct {
	Host hostName `yaml:",inline"`
	Keys sshKeys  `yaml:",inline"`
}

// SystemConfigPath is the operator's part of cloud-init's configuration.
const SystemConfigPath = "/etc/cloud/cloud.cfg.d/99-managednode.cfg"

// systemConfig has lower precedence than the user data. It keeps the host name after the user data is wiped.
type systemConfig struct {
	Host hostName `yaml:",inline"`
	// User makes cloud-init create the default user, even if the user data lists only other users.
	User sshKeys `yaml:"user,omitempty"`
}

type hostName struct {
	Name quoted `yaml:"hostname"`
	FQDN quoted `yaml:"fqdn,omitempty"`
}

func hostNameOf(m Machine) hostName {
	switch {
	case m.Domain == "":
		return hostName{Name: quoted(m.Name)}
	case strings.HasSuffix(m.Name, "."+strings.ToLower(m.Domain)):
		return hostName{quoted(m.Name), quoted(m.Name)}
	}
	return hostName{quoted(m.Name), quoted(m.Name + "." + m.Domain)}
}

type sshKeys struct {
	Keys []quoted `yaml:"ssh_authorized_keys,omitempty"`
}

func sshKeysOf(m Machine) (s sshKeys) {
	for _, key := range m.SSHAuthorizedKeys {
		s.Keys = append(s.Keys, quoted(key))
	}
	return s
}
