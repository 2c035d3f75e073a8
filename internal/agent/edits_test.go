package agent

import (
	"fmt"
	"net/netip"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

const (
	oldKey, newKey, theirKey = "ssh-ed25519 AAAAold me@laptop", "no-pty ssh-ed25519 AAAAnew me@desk", "ssh-rsa AAAAtheirs"
	refusal                  = `no-pty,command="echo 'Please login as the user \"debian\"';exit 142" `
	userKeys, rootKeys       = "/home/debian/.ssh/authorized_keys", "/root/.ssh/authorized_keys"
)

// change renders an edit as the operator does, and carries it out.
func (n *node) change(id string, e cloudinit.Edit, m cloudinit.Machine, d cloudinit.Distribution) result {
	task, err := cloudinit.NewTask(e, m, d)
	n.Expect(err).NotTo(HaveOccurred())
	for i := range task.Steps {
		task.Steps[i].Check *= 100 // A second is short here.
	}
	return n.do(id, task.Steps...)
}

func nodeWithKeys(t *testing.T) *node {
	return newNode(t, map[string]string{
		"/etc/passwd":              fmt.Sprintf("root:x:%d:%d::/root:/bin/sh\ndebian:x:%[1]d:%[2]d::/home/debian:/bin/sh\n", os.Getuid(), os.Getgid()),
		"/etc/cloud/cloud.cfg":     "system_info: {default_user: {name: debian}}",
		cloudinit.SystemConfigPath: "hostname: a\nuser: {ssh_authorized_keys: [" + oldKey + "]}",
		userKeys:                   "# " + oldKey + "\n" + oldKey + "\r\n" + theirKey, rootKeys: theirKey + "\n" + refusal + oldKey + "\n",
	})
}

var rotation = cloudinit.Edit{SSHKeys: true, OldKeys: []string{cloudinit.KeyID(oldKey)}}

func TestOnlyTheOperatorsKeysAreReplaced(t *testing.T) {
	n := nodeWithKeys(t)
	for _, id := range []string{"first", "again"} {
		n.Expect(n.change(id, rotation, cloudinit.Machine{SSHAuthorizedKeys: []string{newKey + "\n"}}, nil)).To(BeZero())
		n.Expect(n.file(userKeys)).To(Equal("# " + oldKey + "\n" + theirKey + "\n" + newKey + "\n"))
		n.Expect(n.file(rootKeys)).To(Equal(theirKey + "\n" + refusal + "ssh-ed25519 AAAAnew me@desk\n"))
		n.Expect(n.file(cloudinit.SystemConfigPath)).To(And(ContainSubstring("hostname: a"), ContainSubstring("AAAAnew"), Not(ContainSubstring("AAAAold"))))
	}
	// The operator has not heard of that.
	n.Expect(n.change("none", rotation, cloudinit.Machine{}, nil)).To(BeZero())
	n.Expect(n.file(userKeys) + n.file(rootKeys)).NotTo(ContainSubstring("AAAAnew"))
}

func TestKeysDoNotFollowALink(t *testing.T) {
	n := nodeWithKeys(t)
	n.Expect(os.Remove(n.Root + userKeys)).To(Succeed())
	n.Expect(os.Symlink(n.Root+rootKeys, n.Root+userKeys)).To(Succeed())
	n.Expect(n.change("a", rotation, cloudinit.Machine{SSHAuthorizedKeys: []string{newKey}}, nil).Message).To(ContainSubstring("symbolic link"))
}

func TestKubeletFlags(t *testing.T) {
	const config = "/etc/rancher/k3s/config.yaml"
	n := newNode(t, map[string]string{
		cloudinit.KubeadmFlagsFile: `KUBELET_KUBEADM_ARGS="--eviction-soft=memory.available<1Gi --eviction-soft-grace-period=memory.available=1m0s --max-pods=50 --v=2"` + "\n",
		"/etc/default/kubelet":     `KUBELET_EXTRA_ARGS='--fail-swap-on=false --max-pods 60'`,
		config:                     "# theirs\nmode: 0644\nkubelet-arg: [v=2, max-pods=50, eviction-soft=a]\n",
	})
	edit, m := cloudinit.Edit{KubeletFlags: []string{"eviction-soft", "max-pods"}}, cloudinit.Machine{Kubelet: v1alpha1.Kubelet{MaxPods: new(int32(200))}}
	n.Expect(n.change("kubeadm", edit, m, cloudinit.Kubeadm{Version: cloudinit.OldestKubeadm})).To(BeZero())
	n.Expect(n.file(cloudinit.KubeadmFlagsFile)).To(Equal(`KUBELET_KUBEADM_ARGS="--eviction-soft-grace-period=memory.available=1m0s --v=2 --max-pods=200"` + "\n"))
	n.Expect(n.file("/etc/default/kubelet")).To(Equal(`KUBELET_EXTRA_ARGS='--fail-swap-on=false'`))

	n.Expect(n.change("k3s", edit, m, cloudinit.K3s{})).To(BeZero())
	n.Expect(n.file(config)).To(Equal("# theirs\nmode: 0644\nkubelet-arg:\n  - v=2\n  - \"max-pods=200\"\n"))
}

const netplanFile = "/etc/netplan/50-cloud-init.yaml"

func machineWith(route, server string, mtu int32) cloudinit.Machine {
	return cloudinit.Machine{DNS: v1alpha1.DNS{Nameservers: []v1alpha1.IP{v1alpha1.IP(server)}}, Interfaces: []cloudinit.Interface{{
		MAC: "52:54:00:00:00:01", Primary: true, Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.80/24")}, Gateway: netip.MustParseAddr("10.0.0.1"), MTU: mtu,
		Routes: []cloudinit.Route{{To: netip.MustParsePrefix(route), Via: netip.MustParseAddr("10.9.0.1"), Metric: 5}},
	}}}
}

func (n *node) changeNetwork(from, to cloudinit.Machine) result {
	return n.change("network", cloudinit.Edit{Network: cloudinit.NetworkEdit{Interfaces: from.Interfaces, Routes: []int{0}, MTU: []int{0}, DNS: true, OldDNS: from.DNS}}, to, nil)
}

var (
	before, after = machineWith("10.1.0.0/16", "10.0.0.53", 9000), machineWith("10.2.0.0/16", "10.0.0.54", 0)
	card          = map[string]string{"/sys/class/net/ens3/address": "52:54:00:00:00:01\n", "/sys/class/net/ens3/mtu": "9000\n"}
)

func (n *node) networkOf(m cloudinit.Machine) string {
	config, err := cloudinit.Metadata(m)
	n.Expect(err).NotTo(HaveOccurred())
	return string(config)
}

func TestAChangedNetworkEqualsANewOne(t *testing.T) {
	n := newNode(t, card)
	n.Expect(n.write(rootOwnedFile(netplanFile, []byte(n.networkOf(before)), 0o600))).To(Succeed())
	n.Expect(n.changeNetwork(before, after)).To(BeZero())
	n.Expect(n.file(netplanFile)).To(MatchYAML(n.networkOf(after)))
	n.Expect(n.scripts).To(ContainElement(And(ContainSubstring("ip route del 10.1.0.0/16 via 10.9.0.1"), Not(ContainSubstring("del 0.0.0.0/0")), ContainSubstring("ip link set dev 'ens3' mtu 1500"))))
}

func TestWhatOthersAddedToTheNetworkStays(t *testing.T) {
	n := newNode(t, card)
	n.Expect(n.write(rootOwnedFile(netplanFile, []byte(`network: {ethernets: {other: {dhcp4: true}, ens3: {addresses: [10.0.0.80/24], gateway4: 10.0.0.1, wakeonlan: true,
  nameservers: {addresses: [1.1.1.1, 10.0.0.53]}, routes: [{to: 10.7.0.0/16, via: 10.0.0.7}, {to: 10.1.0.0/16, via: 10.9.0.1}]}}}`), 0o600))).To(Succeed())
	n.Expect(n.changeNetwork(before, after)).To(BeZero())
	n.Expect(n.file(netplanFile)).To(MatchYAML(`network: {ethernets: {other: {dhcp4: true}, ens3: {addresses: [10.0.0.80/24], wakeonlan: true, nameservers: {addresses: [10.0.0.54, 1.1.1.1]},
  routes: [{to: 0.0.0.0/0, via: 10.0.0.1}, {to: 10.2.0.0/16, via: 10.9.0.1, metric: 5, on-link: true}, {to: 10.7.0.0/16, via: 10.0.0.7}]}}}`))
}

func TestANetworkWithoutNetplanIsRefused(t *testing.T) {
	n := newNode(t, card)
	n.onShell = func(script string) error {
		n.Expect(script).NotTo(HavePrefix("netplan"))
		return nil
	}
	n.Expect(n.changeNetwork(before, after)).To(And(HaveField("Code", ExitRolledBack), HaveField("Message", ContainSubstring("not configured with netplan"))))
}
