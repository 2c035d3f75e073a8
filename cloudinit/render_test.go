package cloudinit

import (
	"bytes"
	"flag"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/managednode/operator/api/v1alpha1"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const token = "abcdef.0123456789abcdef"

func agent(endpoint, version, extra string) Agent {
	return Agent{Endpoint: endpoint, Token: "K10" + strings.Repeat("0", 64) + "::" + token, InstallVersion: version, ExtraConfig: extra}
}

func kubeadm(v string) Kubeadm {
	return Kubeadm{Server: "https://api.example.com:6443", CA: []byte("ca"), Token: token, Version: version.MustParseGeneric(v)}
}

func minimal() Machine {
	return Machine{
		Name: "web-01", InstanceID: "6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11", ProviderID: "vsphere://6b0e5a52-64d5-4b0c-9a55-0d7f4f0a1c11",
		ReportCommand: `send "$1"`,
		Interfaces:    []Interface{{MAC: "52:54:00:12:34:56", Primary: true, DHCP4: true, UseDHCPRoutes: true}},
	}
}

func leased() Machine {
	m := minimal()
	m.Interfaces = []Interface{
		{MAC: "00:50:56:00:00:01", DHCP4: true, UseDHCPRoutes: true},
		{MAC: "00:50:56:00:00:0A", Primary: true, DHCP4: true, DHCP6: true, Addresses: []netip.Prefix{netip.MustParsePrefix("fd00::5/64")}},
	}
	return m
}

// hosted is a machine in a cloud that configures its network, and names it only after taking its user data.
func hosted() Machine {
	m := minimal()
	m.ProviderID, m.CloudNetwork, m.ReportCommand = "cloud://"+InstanceIDPlaceholder, true, ""
	m.Interfaces[0].Addresses = []netip.Prefix{netip.MustParsePrefix("10.0.0.80/24")}
	m.Interfaces[0].Routes = []Route{{To: netip.MustParsePrefix("172.30.0.0/16"), Via: netip.MustParseAddr("10.0.0.253"), Metric: 100}}
	return m
}

func full() Machine {
	prefix, addr := netip.MustParsePrefix, netip.MustParseAddr
	m := minimal()
	m.Domain, m.ExternalCloudProvider = "example.com", true
	m.DNS = v1alpha1.DNS{Nameservers: []v1alpha1.IP{"10.0.0.1", "fd00::1"}, Search: []v1alpha1.DomainName{"example.com"}}
	m.Interfaces = []Interface{
		{MAC: "00:50:56:00:00:01", Name: "id1", MTU: 9000, Addresses: []netip.Prefix{prefix("192.168.1.80/24")}, Gateway: addr("192.168.1.1"), Routes: []Route{
			{To: prefix("172.30.0.0/16"), Via: addr("192.168.1.253"), Metric: 100}, {To: prefix("172.31.0.0/16"), Via: addr("192.168.2.1")},
		}},
		{
			MAC: "00:50:56:00:00:02", Primary: true, Gateway: addr("10.0.0.1"), Routes: []Route{{To: prefix("::/0"), Via: addr("fe80::1")}},
			Addresses: []netip.Prefix{prefix("10.0.0.80/24"), prefix("10.0.0.81/24"), prefix("fd00::80/64")},
		},
		{MAC: "00:50:56:00:00:03"},
	}
	m.SSHAuthorizedKeys = []string{"ssh-ed25519 AAAA ops: #1"}
	m.CloudConfig = `#cloud-config
package_update: no
bootcmd: &steps [echo one]
runcmd: *steps
ssh_authorized_keys:
write_files:
  - {path: /etc/motd, permissions: "0644", content: "{{ hello }}"}
`
	m.Labels = map[string]string{"tier": "db", "node-role.kubernetes.io/worker": "", "app.kubernetes.io/name": "x", "topology.kubernetes.io/zone": "a"}
	m.Taints = []corev1.Taint{{Key: "dedicated", Value: "true", Effect: corev1.TaintEffectNoSchedule}}
	m.Kubelet = v1alpha1.Kubelet{
		MaxPods:                   new(int32(200)),
		KubeReserved:              v1alpha1.Reservation{CPU: new(resource.MustParse("200m")), Memory: new(resource.MustParse("1Gi"))},
		SystemReserved:            v1alpha1.Reservation{EphemeralStorage: new(resource.MustParse("2Gi")), PID: new(resource.MustParse("1000"))},
		EvictionHard:              map[string]v1alpha1.Threshold{"memory.available": "100Mi", "nodefs.available": "5%"},
		EvictionSoft:              map[string]v1alpha1.Threshold{"memory.available": "500Mi"},
		EvictionSoftGracePeriod:   map[string]v1alpha1.Duration{"memory.available": {Duration: metav1.Duration{Duration: 90 * time.Second}}},
		EvictionMaxPodGracePeriod: new(int32(60)), ImageGCHighThresholdPercent: new(int32(70)), ImageGCLowThresholdPercent: new(int32(0)), CPUCFSQuota: new(false),
	}
	return m
}

// site is a storage node behind a proxy.
func site() Machine {
	m := minimal()
	m.Disks = []Disk{{Name: "wal", Serial: "b", Filesystem: "ext4", MountPath: "/data/wal", Blank: true}, {Name: "osd0", Serial: "c"}, {Name: "data", Serial: "a", Filesystem: "xfs", MountPath: "/data"}}
	m.Guest = Guest{
		Proxy:      &Proxy{URL: "http://proxy.example.com:3128", NoProxy: []string{".example.com"}, Credentials: Credentials{`corp\ops`, "p@ss 'word'&$"}},
		TrustedCAs: []string{"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"},
		Registries: []Registry{
			{Host: "docker.io", Mirrors: []string{"https://mirror.example.com", "https://harbor.example.com/v2/hub"}, Credentials: Credentials{"puller", "secret"}},
			{Host: "registry.example.com:5000", Credentials: Credentials{"ci", "other"}},
		},
		NTPServers: []string{"ntp.example.com"}, Sysctls: map[string]string{"vm.max_map_count": "262144"}, KernelModules: []string{"iscsi_tcp"},
		SecretUserData: "#cloud-config\nruncmd: [register --key hunter2]\n",
	}
	return m
}

func TestGolden(t *testing.T) {
	extras := func(k Kubeadm) Kubeadm {
		k.CRISocket, k.IgnorePreflightErrors = "unix:///run/containerd/containerd.sock", []string{"Swap", "NumCPU"}
		k.KubeletExtraArgs = v1alpha1.KubeletArgs{"v": "2", "max-pods": "1"}
		return k
	}
	server := func(m Machine) Machine {
		m.ControlPlane = true
		return m
	}
	keyed, stored := kubeadm("1.34.3"), agent("k3s.example.com:6443", "", "")
	keyed.CertificateKey = strings.Repeat("12", 32)
	stored.Datastore = Datastore{Endpoint: "https://etcd.example.com:2379", CA: []byte("ca\n"), Cert: []byte("cert\n"), Key: []byte("key\n")}
	for name, test := range map[string]struct {
		machine      Machine
		distribution Distribution
	}{
		"minimal":        {minimal(), kubeadm("1.34.3")},
		"leased":         {leased(), kubeadm("1.31.0")},
		"control-plane":  {server(leased()), keyed},
		"k3s-server":     {server(minimal()), K3s{stored}},
		"rke2-server":    {server(minimal()), RKE2{agent("rke2.example.com:9345", "v1.34.3+rke2r1", "")}},
		"site":           {site(), kubeadm("1.34.3")},
		"site-k3s":       {site(), K3s{agent("k3s.example.com:6443", "v1.34.3+k3s1", "")}},
		"site-rke2":      {site(), RKE2{agent("rke2.example.com:9345", "", "")}},
		"hosted":         {hosted(), kubeadm("1.34.3")},
		"nodeadm":        {Machine{Name: "a", CloudNetwork: true, Labels: full().Labels, Taints: full().Taints, Kubelet: full().Kubelet}, Nodeadm{Cluster: "lab", Endpoint: "https://eks.example.com", CA: "Q0E=", ServiceCIDR: "172.20.0.0/16"}},
		"full":           {full(), extras(kubeadm("1.34.3"))},
		"full-v1beta3":   {full(), extras(kubeadm("1.30.9"))},
		"k3s":            {full(), K3s{agent("k3s.example.com:6443", "", "snapshotter: native\nkubelet-arg: [v=2]")}},
		"k3s-installer":  {minimal(), K3s{agent("k3s.example.com:6443", "v1.34.3+k3s1", "")}},
		"rke2":           {leased(), RKE2{agent("rke2.example.com:9345", "", "")}},
		"rke2-installer": {minimal(), RKE2{agent("rke2.example.com:9345", "v1.34.3+rke2r1", "")}},
		"external": {full(), External{
			Endpoint: "api.example.com:6443", Token: token, ConfigPath: "/etc/default/join.yaml",
			Command: []string{"/usr/local/bin/join", "--site", "it's here"}, ExtraConfig: "max-pods: 50\nsite: {rack: 7}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			userData, err := UserData(test.machine, test.distribution)
			if name != "minimal" {
				userData = withoutSharedShell(userData)
			}
			if strings.HasPrefix(name, "site-") {
				userData = bytes.Replace(userData, []byte(diskFunctions), []byte("# (as in site.userdata.txt)\n"), 1)
			}
			golden(t, name+".userdata.txt", userData, err)
			metadata, err := Metadata(test.machine)
			golden(t, name+".metadata.yaml", metadata, err)
		})
	}
}

// withoutSharedShell keeps the shell that every machine gets to one golden file.
func withoutSharedShell(userData []byte) []byte {
	for _, shell := range []string{resumeModules + "\n", awaitReboots + checkpoint + runStep + addCheckpoints + runCommands, commandsStep, joinUnit} {
		userData = bytes.Replace(userData, []byte(shell), []byte("# (as in minimal.userdata.txt)\n"), 1)
	}
	return filesDigest.ReplaceAll(userData, []byte("files-DIGEST"))
}

var filesDigest = regexp.MustCompile(`files-[0-9a-f]{16}`)

func golden(t *testing.T, name string, got []byte, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(file, got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run the test with -update:\n%s", file, diff)
	}
}
