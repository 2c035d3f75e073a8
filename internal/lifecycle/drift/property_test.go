package drift

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

// section is a place in the two manifests.
type section int

const (
	inProvider section = iota
	inBootstrap
	inGroup
	inGroupKubelet
	inNodeKubelet
	inNetwork
	sections
)

// setting lists the meanings that a field can have, each with its spellings. field is what a difference is called.
type setting struct {
	section  section
	field    string
	meanings [][]string
}

const (
	keyA = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMqXgRLKG73K+sIxs5oj3E2nhu/4FHxOcrmAd4Wv7ki7"
	keyB = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID4j6BYAOVlKM4lPZWThsTSLvXoAiNQsSstz7q7VnACd"
)

func optionalText(in section, field, key string) setting {
	return setting{in, field, [][]string{{"", key + `: ""`}, {key + ": a"}, {key + ": b"}}}
}

func optionalFlag(in section, field, key string) setting {
	return setting{in, field, [][]string{{"", key + ": false"}, {key + ": true"}}}
}

func withDefault(in section, field, key, fallback, other string) setting {
	return setting{in, field, [][]string{{"", key + ": " + fallback}, {key + ": " + other}}}
}

func extraConfig(in section) setting {
	return setting{in, "extraConfig", [][]string{
		{"", `extraConfig: "# nothing yet\n"`},
		{`extraConfig: "a: 1\nb: [x]"`, `extraConfig: "# why\r\nb:\r\n- 'x'\r\na: 1\r\n"`},
		{`extraConfig: "a: '1'\nb: [x]"`},
	}}
}

func hook(key string) setting {
	return setting{inProvider, "provider.huaweiCCE." + key, [][]string{{""}, {key + `: "true"`, key + `: "true\n"`}, {key + `: "false"`}}}
}

var (
	guestSettings = []setting{
		{inGroup, "domain", [][]string{{""}, {"domain: example.com", "domain: Example.COM"}, {"domain: example.org"}}},
		optionalFlag(inGroup, "externalCloudProvider", "externalCloudProvider"),
		{inGroup, "sshAuthorizedKeys", [][]string{
			{"", "sshAuthorizedKeys: []"},
			{"sshAuthorizedKeys: [" + keyA + "]", `sshAuthorizedKeys: ["` + keyA + ` me@laptop\n", ` + keyA + "]"},
			{"sshAuthorizedKeys: [" + keyA + ", " + keyB + "]", "sshAuthorizedKeys: [" + keyB + ", " + keyA + "]"},
			{"sshAuthorizedKeys: [no-pty " + keyA + "]"},
		}},
		{inGroup, "cloudInit", [][]string{
			{"", `cloudInit: "#cloud-config\n"`},
			{`cloudInit: "runcmd: [a, b]\npackages: [jq]"`, `cloudInit: "#cloud-config\n# tools\npackages:\n  - jq\nruncmd:\n  - 'a'\n  - b # last\n"`},
			{`cloudInit: "runcmd: [b, a]\npackages: [jq]"`},
		}},
		{inGroup, "guest.", [][]string{
			{"", "guest: {ntpServers: [], sysctls: {}}"},
			{"guest: {proxy: {url: 'http://p:3128', noProxy: [.a.test, b]}}", "guest: {proxy: {url: 'http://P:3128/', noProxy: [B, '*.a.test']}}"},
			{"guest: {proxy: {url: 'http://p:3128', credentialsSecret: a}}", "guest: {proxy: {url: 'http://p:3128', credentialsSecret: rotated}}"},
			{"guest: {kernelModules: [iscsi_tcp, rbd], ntpServers: [a, b]}", "guest: {kernelModules: [rbd, iscsi-tcp], ntpServers: [B, a]}"},
			{"guest: {sysctls: {net.ipv4.tcp_rmem: '1 2 3'}}", `guest: {sysctls: {net.ipv4.tcp_rmem: "1\t2  3"}}`},
		}},
		{inGroup, "cloudInitSecret", [][]string{{""}, {"cloudInitSecret: a", "cloudInitSecret: rotated"}}},
		{inGroup, "disks[a].", [][]string{
			{"", "disks: []"},
			{"disks: [{name: a, size: 1Gi, filesystem: xfs, mountPath: /a}]", "disks: [{name: a, size: 1024Mi, filesystem: xfs, mountPath: /a/, deletionPolicy: Delete}]"},
			{"disks: [{name: a, size: 1Gi, filesystem: xfs, mountPath: /b}]"},
		}},
		withDefault(inGroupKubelet, "kubelet.maxPods", "maxPods", "110", "50"),
		withDefault(inNodeKubelet, "kubelet.cpuCFSQuota", "cpuCFSQuota", "true", "false"),
		withDefault(inNodeKubelet, "kubelet.evictionMaxPodGracePeriod", "evictionMaxPodGracePeriod", "0", "30"),
		withDefault(inGroupKubelet, "kubelet.imageGCHighThresholdPercent", "imageGCHighThresholdPercent", "85", "90"),
		withDefault(inGroupKubelet, "kubelet.imageGCLowThresholdPercent", "imageGCLowThresholdPercent", "80", "50"),
		{inGroupKubelet, "kubelet.evictionHard", [][]string{
			{"", "evictionHard: {}"},
			{"evictionHard: {memory.available: 1Gi}", "evictionHard: {memory.available: 1024Mi}"},
			{"evictionHard: {memory.available: 1G}"},
			{`evictionHard: {nodefs.available: "20%"}`, `evictionHard: {nodefs.available: "20.0%"}`},
		}},
		{inNodeKubelet, "kubelet.evictionSoft", [][]string{
			{"", "evictionSoftGracePeriod: {pid.available: 1m}"},
			{`evictionSoft: {pid.available: "1k"}, evictionSoftGracePeriod: {pid.available: 90s}`, `evictionSoft: {pid.available: "1000"}, evictionSoftGracePeriod: {pid.available: 1m30s}`},
			{`evictionSoft: {pid.available: "1k"}, evictionSoftGracePeriod: {pid.available: 1m}`},
		}},
	}
	commonSettings = []setting{
		{inGroupKubelet, "kubelet.kubeReserved", [][]string{
			{"", "kubeReserved: {}"},
			{"kubeReserved: {cpu: 500m, memory: 1Gi}", `kubeReserved: {cpu: "0.5", memory: 1073741824}`},
			{"kubeReserved: {cpu: 500m, memory: 1G}"},
		}},
		{inNodeKubelet, "kubelet.systemReserved", [][]string{
			{""}, {"systemReserved: {ephemeral-storage: 2Gi, pid: 1k}", "systemReserved: {ephemeral-storage: 2048Mi, pid: 1000}"}, {"systemReserved: {pid: 1k}"},
		}},
		{inNetwork, "networks[0].routes", [][]string{
			{"", "routes: []"},
			{
				"routes: [{to: 172.30.0.0/16, via: 10.0.0.2}, {to: 10.9.9.9, via: 10.0.0.3}]",
				"routes: [{to: 10.9.9.9/32, via: 10.0.0.3, metric: 0}, {to: 172.30.1.1/16, via: 10.0.0.2}]",
			},
			{"routes: [{to: 172.30.0.0/16, via: 10.0.0.2, metric: 5}]"},
		}},
	}
	cloudNetwork = setting{inNetwork, "networks[0].", [][]string{
		{"", "dhcp: true", "primary: true"},
		{"address: 10.0.0.80/24", "address: 10.0.0.80, netmask: 255.255.255.0, gateway: 10.0.0.1"},
		{"address: 10.0.0.81/24"},
	}}
	vsphereSettings = slices.Concat(commonSettings, guestSettings, []setting{
		{inProvider, "provider.vsphere.template", [][]string{{"template: a"}, {`template: "#b=c"`}}},
		optionalFlag(inProvider, "provider.vsphere.linkedClone", "linkedClone"),
		{inProvider, "provider.vsphere.hardware.", [][]string{
			{"", "hardware: {extraConfig: {}}"}, {"hardware: {hotAdd: false}"}, {"hardware: {extraConfig: {a.B: c}}", "hardware: {extraConfig: {A.b: c}}"},
		}},
		optionalText(inProvider, "provider.vsphere.customizationSpec", "customizationSpec"),
		{inGroup, "dns.", [][]string{
			{"", "dns: {nameservers: []}"},
			{`dns: {nameservers: ["fd00::1", 10.0.0.2], search: [a.test]}`, `dns: {nameservers: ["FD00:0::01", 10.0.0.2, "fd00::1"], search: [A.test]}`},
			{`dns: {nameservers: [10.0.0.2, "fd00::1"], search: [a.test]}`},
		}},
		withDefault(inNetwork, "networks[0].adapter", "adapter", "vmxnet3", "e1000"),
		withDefault(inNetwork, "networks[0].mtu", "mtu", "1500", "9000"),
		optionalText(inNetwork, "networks[0].nic", "nic"),
		{inNetwork, "networks[0].mac-address", [][]string{
			{"", "mac-address: generate", "mac-address: ignore"}, {`mac-address: "00:50:56:ab:cd:ef"`, `mac-address: "00:50:56:AB:CD:EF"`},
		}},
		{inNetwork, "networks[0].", [][]string{
			{"", "dhcp: true, dhcp6: false, use-dhcp-routes: true, primary: true"},
			{"use-dhcp-routes: false"},
			{"dhcp: true, dhcp6: true"},
			{"address: 10.0.0.80/24", "address: 10.0.0.80, netmask: 24, use-dhcp-routes: false", "addresses: [10.0.0.80/24]"},
			{"address: 10.0.0.80/24, gateway: 10.0.0.1"},
			{`addresses: [10.0.0.80/24, "fd00::80/64", 10.0.0.81/24, 10.0.0.82/24]`, `address: 10.0.0.80/24, addresses: [10.0.0.82/24, 10.0.0.81/24, "FD00::0080/64"]`},
			{`addresses: ["fd00::80/64", 10.0.0.80/24, 10.0.0.81/24, 10.0.0.82/24]`},
		}},
	})
	kubeadmSettings = []setting{
		{inBootstrap, "bootstrap.kubeadm.criSocket", [][]string{
			{"", `criSocket: "unix:///run/containerd/containerd.sock"`},
			{`criSocket: "unix:///run/crio/crio.sock"`, `criSocket: "unix:///var/run/crio/crio.sock"`},
		}},
		{inBootstrap, "bootstrap.kubeadm.kubeletExtraArgs", [][]string{{"", "kubeletExtraArgs: {}"}, {`kubeletExtraArgs: {v: "2"}`}, {`kubeletExtraArgs: {v: "4"}`}}},
	}
	bizflySettings = slices.Concat(commonSettings, guestSettings, kubeadmSettings, []setting{
		cloudNetwork,
		{inProvider, "provider.bizfly.image", [][]string{
			{"kubernetesVersion: v1.34.3", "kubernetesVersion: 1.34.3"}, {"kubernetesVersion: v1.34.4"}, {"imageID: a", "imageID: a, kubernetesVersion: v1.30.1"},
		}},
		{inProvider, "diskType", [][]string{{"", "diskType: SSD", "volumeType: PREMIUM-SSD1"}, {"diskType: HDD"}, {"volumeType: ENTERPRISE-SSD1"}}},
		withDefault(inProvider, "provider.bizfly.billingPlan", "billingPlan", "on_demand", "saving_plan"),
		withDefault(inProvider, "provider.bizfly.networkPlan", "networkPlan", "free_datatransfer", "free_bandwidth"),
		optionalFlag(inProvider, "provider.bizfly.publicIPv4", "publicIPv4"),
		optionalFlag(inProvider, "provider.bizfly.publicIPv6", "publicIPv6"),
		optionalText(inProvider, "provider.bizfly.sshKey", "sshKey"),
		{inProvider, "provider.bizfly.firewalls", [][]string{{"", "firewalls: []"}, {"firewalls: [a, b]", "firewalls: [b, a]"}, {"firewalls: [a]"}}},
	})
	cceSettings = slices.Concat(commonSettings, []setting{
		cloudNetwork, hook("preInstall"), hook("postInstall"),
		{inGroupKubelet, "kubelet.maxPods", [][]string{{""}, {"maxPods: 110"}}},
		withDefault(inProvider, "provider.huaweiCCE.architecture", "architecture", "amd64", "arm64"),
		withDefault(inProvider, "provider.huaweiCCE.runtime", "runtime", "containerd", "docker"),
		withDefault(inProvider, "provider.huaweiCCE.rootVolume", "rootVolume", "{type: SSD}", "{type: ESSD2, iops: 100}"),
		withDefault(inProvider, "provider.huaweiCCE.kubernetesVolume", "kubernetesVolume", "{sizeInGb: 100, type: SSD}", "{sizeInGb: 200}"),
		optionalText(inProvider, "provider.huaweiCCE.os", "os"),
		optionalText(inProvider, "provider.huaweiCCE.imageID", "imageID"),
		optionalText(inProvider, "provider.huaweiCCE.keyPair", "keyPair"),
		optionalText(inProvider, "provider.huaweiCCE.agency", "agency"),
		{inProvider, "provider.huaweiCCE.userVolumes", [][]string{
			{"", "userVolumes: []"},
			{"userVolumes: [{sizeInGb: 10}, {sizeInGb: 20, mountPath: /data}]", "userVolumes: [{sizeInGb: 10, type: SSD}, {sizeInGb: 20, mountPath: /data}]"},
			{"userVolumes: [{sizeInGb: 20, mountPath: /data}, {sizeInGb: 10}]"},
		}},
	})
)

func agentSettings(name string) []setting {
	return slices.Concat(vsphereSettings, []setting{extraConfig(inBootstrap), {inBootstrap, "bootstrap." + name + ".install", [][]string{{""}, {"install: {version: a}"}, {"install: {version: b}"}}}})
}

// kind is a provider with a way to join.
type kind struct {
	provider, bootstrap string
	settings            []setting
}

var kinds = []kind{
	{"vsphere", "kubeadm", slices.Concat(vsphereSettings, kubeadmSettings)},
	{"vsphere", "k3s", agentSettings("k3s")},
	{"vsphere", "rke2", agentSettings("rke2")},
	{"vsphere", "external", slices.Concat(vsphereSettings, []setting{
		extraConfig(inBootstrap), {inBootstrap, "bootstrap.external.command", [][]string{{"command: [a, b]"}, {"command: [b, a]"}, {"command: [a b]"}}},
	})},
	{"libvirt", "kubeadm", slices.Concat(commonSettings, guestSettings, kubeadmSettings, []setting{
		{inProvider, "provider.libvirt.baseVolume", [][]string{{"baseVolume: a", "baseVolume: a, storagePool: other"}, {"baseVolume: b"}}},
		withDefault(inProvider, "provider.libvirt.firmware", "firmware", "BIOS", "UEFI"),
	})},
	{"bizfly", "kubeadm", bizflySettings},
	{"huaweiCCE", "", cceSettings},
	{"aws", "kubeadm", slices.Concat(commonSettings, guestSettings, kubeadmSettings, []setting{
		cloudNetwork,
		{inProvider, "provider.aws.amis", [][]string{{"amis: [a]", "amis: ['Name = a'], zones: [z], sourceDestCheck: false"}, {"amis: ['k=v,l=w', b]", "amis: [b, 'l=w, k=v']"}}},
		{inProvider, "provider.aws.securityGroups", [][]string{{"", "securityGroups: []"}, {"securityGroups: [a, b]", "securityGroups: [b, a]"}}},
		optionalFlag(inProvider, "provider.aws.publicIP", "publicIP"),
		optionalText(inProvider, "provider.aws.instanceProfile", "instanceProfile"),
	})},
	{"openstack", "kubeadm", slices.Concat(commonSettings, guestSettings, kubeadmSettings, []setting{
		cloudNetwork,
		{inProvider, "provider.openstack.image", [][]string{{"image: a", "image: a, zones: [z], flavors: [f]"}, {"image: b"}}},
		{inProvider, "provider.openstack.securityGroups", [][]string{{"", "securityGroups: []"}, {"securityGroups: [a, b]", "securityGroups: [b, a]"}}},
		{inProvider, "provider.openstack.configDrive", [][]string{{"", "configDrive: true"}, {"configDrive: false"}}},
		optionalFlag(inProvider, "provider.openstack.bootFromVolume", "bootFromVolume"),
		optionalText(inProvider, "provider.openstack.floatingIPNetwork", "floatingIPNetwork"),
	})},
}

// manifests are a node and its group, as the controller has them.
type manifests struct {
	mn       *v1alpha1.ManagedNode
	group    *v1alpha1.NodeGroup
	resolved *spec.Resolved
}

type fataler interface{ Fatalf(string, ...any) }

func parse(t fataler, group, node string) manifests {
	m := manifests{mn: &v1alpha1.ManagedNode{}, group: &v1alpha1.NodeGroup{}}
	m.group.Status.Offerings = []v1alpha1.Offering{{Name: "flavor", Category: "premium", VCPUs: 2, MemorySizeInMb: 2048}}
	err := errors.Join(yaml.UnmarshalStrict([]byte("{"+group+"}"), &m.group.Spec), yaml.UnmarshalStrict([]byte("{"+node+"}"), &m.mn.Spec))
	if err == nil {
		err = m.resolve()
	}
	if err != nil {
		t.Fatalf("%s\n%s\n%v", group, node, err)
	}
	return m
}

func (m *manifests) resolve() error {
	var p *problem.Problem
	if m.resolved, p = spec.Resolve(m.mn, spec.NewGroup(m.group, supportingAll)); p != nil {
		return p
	}
	return nil
}

// supportingAll lets each setting be tried on each cloud.
func supportingAll(provider v1alpha1.Provider) (providers.Description, bool) {
	d, ok := all.Describe(provider)
	d.Unsupported = nil
	return d, ok
}

// spell writes the given meaning of each setting in one of its spellings.
func (k kind) spell(t *rapid.T, meanings []int) manifests {
	var parts [sections]string
	for i, s := range k.settings {
		if text := rapid.SampledFrom(s.meanings[meanings[i]]).Draw(t, s.field); text != "" {
			parts[s.section] += text + ", "
		}
	}
	group := fmt.Sprintf("%sprovider: {%s: {%s}}, kubelet: {%s}, networks: [{network: net}]", parts[inGroup], k.provider, parts[inProvider], parts[inGroupKubelet])
	if k.bootstrap != "" {
		group += fmt.Sprintf(", bootstrap: {%s: {%s}}", k.bootstrap, parts[inBootstrap])
	}
	return parse(t, group, fmt.Sprintf("kubelet: {%s}, networks: [{%snetwork: net}]", parts[inNodeKubelet], parts[inNetwork]))
}

// on returns m for a machine with the given origin.
func (m manifests) on(origin *v1alpha1.Origin) manifests {
	m.mn = m.mn.DeepCopy()
	m.mn.Status = v1alpha1.ManagedNodeStatus{
		ProviderID: "id", MachineType: "flavor", Machine: &v1alpha1.MachineRecord{Origin: origin.DeepCopy()},
		Size: &v1alpha1.ActualSize{VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240},
	}
	return m
}

func (m manifests) origin() *v1alpha1.Origin { return NewOrigin(m.resolved) }

func (m manifests) originInFormat1() *v1alpha1.Origin {
	return &v1alpha1.Origin{Settings: renderFormat1(m.resolved.Settings())}
}

func (m manifests) migrated() *v1alpha1.Origin {
	Migrate(m.mn, m.resolved)
	return m.mn.Status.Machine.Origin
}

func (m manifests) compare() *Change { return Compare(m.mn, m.resolved, nil) }

var laterSettings = []string{"guest.", "cloudInitSecret", "disks[a].", "provider.vsphere.hardware."}

func TestOnlyAChangeOfMeaningIsADifference(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	for _, k := range kinds {
		t.Run(k.provider+"/"+k.bootstrap, rapid.MakeCheck(func(t *rapid.T) {
			// Format 1 has neither a later provider nor a later setting.
			meanings, inFormat1 := make([]int, len(k.settings)), slices.Contains([]string{"vsphere", "bizfly", "huaweiCCE"}, k.provider) && rapid.Bool().Draw(t, "in format 1")
			for i, s := range k.settings {
				if !inFormat1 || !slices.Contains(laterSettings, s.field) {
					meanings[i] = rapid.IntRange(0, len(s.meanings)-1).Draw(t, s.field)
				}
			}
			built, respelled := k.spell(t, meanings), k.spell(t, meanings)
			origin := built.origin()
			if inFormat1 {
				if c := built.on(built.originInFormat1()).compare(); c != nil {
					t.Fatalf("format 1 differs from its own spec: %q", c.Differences)
				}
				origin = built.on(built.originInFormat1()).migrated()
			}
			if c := respelled.on(origin).compare(); c != nil {
				t.Fatalf("another spelling differs: %q", c.Differences)
			}
			if a, b := built.on(origin), respelled.on(origin); Goal(a.mn, a.resolved) != Goal(b.mn, b.resolved) {
				t.Fatal("another spelling would call an update off")
			}
			for i, s := range k.settings {
				other := slices.Clone(meanings)
				other[i] = (other[i] + rapid.IntRange(1, len(s.meanings)-1).Draw(t, "edit")) % len(s.meanings)
				edited := k.spell(t, other)
				c := edited.on(origin).compare()
				if c == nil || c.Action != v1alpha1.ActionReplace || slices.ContainsFunc(c.Differences, func(d string) bool { return !strings.HasPrefix(d, s.field) }) {
					t.Fatalf("an edit of %s gives %+v", s.field, c)
				}
				if inFormat1 && edited.on(edited.on(built.originInFormat1()).migrated()).compare() == nil {
					t.Fatalf("the migration loses a pending edit of %s", s.field)
				}
			}
		}))
	}
}

// A field that is compared and has no spellings above would escape the property.
func TestEveryComparedFieldHasSpellings(t *testing.T) {
	for _, k := range kinds {
		var written string
		for _, s := range k.settings {
			written += " " + strings.Join(slices.Concat(s.meanings...), " ")
		}
		m := rapid.Custom(func(t *rapid.T) manifests { return k.spell(t, make([]int, len(k.settings))) }).Example(1)
		for _, f := range format1Fields(new(m.resolved.Settings())) {
			otherBootstrap := strings.HasPrefix(f.name, "bootstrap.") && !strings.HasPrefix(f.name, "bootstrap."+k.bootstrap+".")
			key := f.name[strings.LastIndex(f.name, ".")+1:]
			if strings.Contains(f.name, ".") && !otherBootstrap && f.name != "controlPlane.extraConfig" && !strings.Contains(written, key+":") {
				t.Errorf("%s/%s: no spelling sets %s", k.provider, k.bootstrap, f.name)
			}
		}
	}
}
