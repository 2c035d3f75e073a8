package guest

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/cloudinit"
)

type outcome struct{ failure error }

// carryOut does a task once. An error is the simulation's, and the pod runs again.
func (f *Fleet) carryOut(ctx context.Context, g *guest, task cloudinit.Task) (end outcome, err error) {
	var (
		ended    bool
		next     State
		hardware Hardware
		onTask   func(string, cloudinit.Task) error
	)
	f.locked(func() { end, ended = g.tasks[task.ID]; next, hardware, onTask = g.State, g.hardware, f.onTask })
	if ended {
		return end, nil
	}
	end.failure = onTask(g.kubelet.node.Name, task)
	machine, err := hardware.Read()
	if err != nil {
		return end, err
	}
	restarts := false
	for _, step := range task.Steps {
		if end.failure == nil {
			end.failure = next.apply(step, machine)
		}
		restarts = restarts || strings.Contains(step.Shell, `systemctl restart "$unit"`)
	}
	if f.runs(g.kubelet.node.Name) != g {
		return end, fmt.Errorf("%s has been halted", next.Hostname)
	}
	if end.failure == nil && restarts {
		if err := g.kubelet.register(ctx, machine, next, ""); err != nil {
			return end, err
		}
	}
	f.locked(func() {
		if g.tasks[task.ID] = end; end.failure == nil {
			next.Boots = g.Boots
			g.State = next
		}
	})
	return end, nil
}

// apply changes no map or slice that another copy of s has.
func (s *State) apply(step cloudinit.Step, machine Machine) error {
	s.Steps, s.Files = append(slices.Clip(s.Steps), step.Name), cloned(s.Files)
	maps.DeleteFunc(s.Files, func(name, _ string) bool {
		return slices.ContainsFunc(step.Owns, func(pattern string) bool { matches, _ := path.Match(pattern, name); return matches })
	})
	for _, file := range step.Files {
		s.Files[file.Path] = file.Content
	}
	if keys := step.SSHKeys; keys != nil {
		s.SSHKeys = append(slices.DeleteFunc(slices.Clone(s.SSHKeys), func(key string) bool { return slices.Contains(keys.Old, cloudinit.KeyID(key)) }), keys.Keys...)
	}
	if flags := kubeletEdit(step); flags != nil {
		s.KubeletArgs = cloned(s.KubeletArgs)
		maps.DeleteFunc(s.KubeletArgs, func(name, _ string) bool { return slices.Contains(flags.Names, name) })
		for _, flag := range flags.Flags {
			name, value, _ := strings.Cut(flag, "=")
			s.KubeletArgs[name] = value
		}
	}
	if version := installedVersion(step.Shell); version != "" {
		s.Version = version
	}
	if step.Name == "disks" {
		s.Disks = map[string]string{}
		for _, rule := range namesDisk.FindAllStringSubmatch(step.Shell, -1) {
			if i := slices.IndexFunc(machine.DiskSerials, func(serial string) bool { return strings.Contains(serial, rule[1]) }); i >= 0 {
				s.Disks[rule[2]] = machine.DiskSerials[i]
			} else if strings.Contains(step.Shell, "await_disk '"+rule[2]+"'") {
				return fmt.Errorf("the disk %s is not attached", rule[2])
			}
		}
	}
	return s.applyNetwork(step, machine)
}

func cloned[V string | Interface](m map[string]V) map[string]V {
	out := map[string]V{}
	maps.Copy(out, m)
	return out
}

func (s *State) applyNetwork(step cloudinit.Step, machine Machine) (err error) {
	switch {
	case step.Name != "network":
		return nil
	case machine.hosted != nil:
		s.Interfaces, err = hostedNetwork(machine.hosted, step.Shell)
		return err
	}
	meta, err := parseMetadata(machine.Metadata)
	s.Interfaces = cloned(s.Interfaces)
	for _, edit := range step.Netplan.Ethernets {
		mac := meta.Network.Ethernets[edit.ID].Match.MAC
		iface, found := s.Interfaces[mac]
		if !found {
			return fmt.Errorf("netplan has no interface %s", edit.ID)
		}
		if edit.MTU != nil {
			iface.MTU = int(*edit.MTU)
		}
		if edit.Nameservers != nil {
			iface.Nameservers.Addresses, iface.Nameservers.Search = nil, nil
			for _, server := range edit.Nameservers.New {
				iface.Nameservers.Addresses = append(iface.Nameservers.Addresses, netip.MustParseAddr(string(server)))
			}
			for _, domain := range edit.Search.New {
				iface.Nameservers.Search = append(iface.Nameservers.Search, string(domain))
			}
		}
		if edit.Routes != nil {
			iface.Routes = slices.DeleteFunc(slices.Clone(iface.Routes), func(r Route) bool {
				return slices.ContainsFunc(edit.Routes.Old, func(old cloudinit.NetplanRoute) bool {
					return string(old.To) == r.To.String() && string(old.Via) == r.Via.String()
				})
			})
			for _, r := range edit.Routes.New {
				iface.Routes = append(iface.Routes, Route{netip.MustParsePrefix(string(r.To)), netip.MustParseAddr(string(r.Via)), int(r.Metric), r.OnLink})
			}
		}
		s.Interfaces[mac] = iface
	}
	return err
}

var installsVersion = regexp.MustCompile(`export KUBERNETES_VERSION='(.+)'|_VERSION='v(1\.[0-9.]+\+[a-z0-9]+)' sh install`)

// installedVersion returns the version that a script installs, or "".
func installedVersion(script string) string {
	if found := installsVersion.FindStringSubmatch(script); found != nil {
		return "v" + found[1] + found[2]
	}
	return ""
}

// sshKeys returns those of the operator's cloud-config, which is the last part or the only one.
func sshKeys(userData []byte) []string {
	if parts, err := Parts(userData); err == nil {
		userData = []byte(parts[len(parts)-1].Body)
	}
	var config struct {
		Keys []string `json:"ssh_authorized_keys"`
	}
	_ = yaml.Unmarshal(userData, &config) // A cloud that joins nodes itself has none.
	return config.Keys
}
