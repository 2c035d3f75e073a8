package huawei_test

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func quantity(s string) *resource.Quantity { return new(resource.MustParse(s)) }

func TestTheSmallestRequest(t *testing.T) {
	r, req := newRig(t), request("a")
	req.NICs = nil
	m := r.launch(req)
	r.Expect(r.sent("spec")).To(MatchJSON(`{
		"flavor": "c7.large.2", "az": "xx-west-1a", "os": "Huawei Cloud EulerOS 2.0", "count": 1, "billingMode": 0,
		"login": {"sshKey": "ops"}, "runtime": {"name": "containerd"}, "extendParam": {},
		"nodeNicSpec": {"primaryNic": {"subnetId": "` + fake.SubnetID + `"}},
		"rootVolume": {"size": 40, "volumetype": "SSD"}, "dataVolumes": [{"size": 100, "volumetype": "SSD"}],
		"storage": {
			"storageSelectors": [{"name": "vgpaas", "storageType": "evs", "matchLabels": {"size": "100", "volumeType": "SSD", "count": "1"}}],
			"storageGroups": [{"name": "vgpaas", "cceManaged": true, "selectorNames": ["vgpaas"],
				"virtualSpaces": [{"name": "share", "size": "100%", "lvmConfig": {"lvType": "linear"}}]}]}}`))

	vm := r.fake.Machines()[0]
	r.Expect(m).To(And(
		HaveField("ProviderID", vm.Join.ProviderID), HaveField("SystemUUID", vm.ID), HaveField("Location", HaveSuffix(vm.Name)),
		HaveField("Addresses", ConsistOf(netip.MustParseAddr("10.0.0.100"))),
		HaveField("Size", v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: 40960})))
	r.destroy(req.Owner)
}

func TestACreateCallWithEverySetting(t *testing.T) {
	r, req := newRig(t), request("a")
	hash := "$6$salt$" + strings.Repeat("x", 86)
	r.secrets["root"] = providers.Secret{"passwordHash": []byte(hash + "\n")}
	s := r.spec
	s.KeyPair, s.PasswordSecret, s.OS, s.ImageID, s.Runtime, s.Agency = "", "root", "", fake.ImageID, "docker", fake.Agency
	s.PreInstall, s.PostInstall, s.Tags = "pre", "post", []v1alpha1.Tag{{Key: "team", Value: "a"}, {Key: "bare"}}
	s.RootVolume = v1alpha1.HuaweiVolumeType{Type: "ESSD2", IOPS: 5000}
	s.KubernetesVolume = &v1alpha1.HuaweiVolume{SizeInGb: 20}
	s.UserVolumes = []v1alpha1.HuaweiUserVolume{
		{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 10}},
		{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 50, HuaweiVolumeType: v1alpha1.HuaweiVolumeType{Type: "GPSSD2", IOPS: 3000, Throughput: 125}}, MountPath: "/data"},
	}
	req.Size.DiskSizeInMb = 50*1024 + 1
	req.NICs = []providers.NIC{
		{Network: iaas.Network},
		{Network: fake.PrivateSubnetID, Primary: true, Address: netip.MustParsePrefix("192.168.1.9/24"), Gateway: netip.MustParseAddr("192.168.1.1")},
	}
	req.Join.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "db", Effect: "NoExecute"}}
	req.Join.Kubelet = v1alpha1.Kubelet{
		MaxPods:        new(int32(64)),
		KubeReserved:   v1alpha1.Reservation{CPU: quantity("0.2"), Memory: quantity("1Gi"), EphemeralStorage: quantity("2Gi"), PID: quantity("1k")},
		SystemReserved: v1alpha1.Reservation{CPU: quantity("0"), Memory: quantity("256Mi"), EphemeralStorage: quantity("1024Mi"), PID: quantity("500")},
	}
	r.Expect(r.describe().Secrets).To(ConsistOf(fake.SecretName, "root"))
	r.launch(req)
	r.Expect(r.sent("spec")).To(MatchJSON(`{
		"flavor": "c7.large.2", "az": "xx-west-1a", "count": 1, "billingMode": 0, "runtime": {"name": "docker"},
		"login": {"userPassword": {"username": "root", "password": "` + base64.StdEncoding.EncodeToString([]byte(hash)) + `"}},
		"userTags": [{"key": "team", "value": "a"}, {"key": "bare", "value": ""}],
		"taints": [{"key": "dedicated", "value": "db", "effect": "NoExecute"}],
		"nodeNicSpec": {"primaryNic": {"subnetId": "` + fake.PrivateSubnetID + `", "fixedIps": ["192.168.1.9"]}, "extNics": [{"subnetId": "` + fake.SubnetID + `"}]},
		"waitPostInstallFinish": true,
		"extendParam": {
			"alpha.cce/preInstall": "cHJl", "alpha.cce/postInstall": "cG9zdA==", "alpha.cce/NodeImageID": "` + fake.ImageID + `", "agency_name": "nodes", "maxPods": 64,
			"kubeReservedCpu": 200, "kubeReservedMem": 1024, "kubeReservedStorage": 2, "kubeReservedPid": 1000,
			"systemReservedCpu": 0, "systemReservedMem": 256, "systemReservedStorage": 1, "systemReservedPid": 500},
		"rootVolume": {"size": 51, "volumetype": "ESSD2", "iops": 5000},
		"dataVolumes": [{"size": 20, "volumetype": "SSD"}, {"size": 10, "volumetype": "SSD"}, {"size": 50, "volumetype": "GPSSD2", "iops": 3000, "throughput": 125}],
		"storage": {
			"storageSelectors": [
				{"name": "vgpaas", "storageType": "evs", "matchLabels": {"size": "20", "volumeType": "SSD", "count": "1"}},
				{"name": "vguser2", "storageType": "evs", "matchLabels": {"size": "50", "volumeType": "GPSSD2", "iops": "3000", "throughput": "125", "count": "1"}}],
			"storageGroups": [
				{"name": "vgpaas", "cceManaged": true, "selectorNames": ["vgpaas"], "virtualSpaces": [{"name": "share", "size": "100%", "lvmConfig": {"lvType": "linear"}}]},
				{"name": "vguser2", "selectorNames": ["vguser2"], "virtualSpaces": [{"name": "user", "size": "100%", "lvmConfig": {"lvType": "linear", "path": "/data"}}]}]}}`))
	r.destroy(req.Owner)
}

func TestOnlyTaintsThatCCETakesAreSent(t *testing.T) {
	r, req := newRig(t), request("a")
	for _, key := range []string{"memory-pressure", "disk-pressure", "out-of-disk", "unschedulable", "network-unavailable"} {
		req.Join.Taints = append(req.Join.Taints, v1alpha1.Taint{Key: "node.kubernetes.io/" + key, Effect: "NoSchedule"})
	}
	for i := range 25 {
		req.Join.Taints = append(req.Join.Taints, v1alpha1.Taint{Key: fmt.Sprint("t", i), Effect: "PreferNoSchedule"})
	}
	r.launch(req)
	r.Expect(r.fake.Machines()[0].Join.Taints).To(Equal(req.Join.Taints[5:25]))
	r.destroy(req.Owner)
}

func TestRoutesRunBeforePostInstallAndApartFromIt(t *testing.T) {
	for name, c := range map[string]struct {
		routes, post, output string
		fails                bool
	}{
		"routes alone":     {routes: "#!/bin/sh\necho routes\n", output: "routes\n"},
		"options and exit": {routes: "#!/bin/sh\nset -eu\necho 'it'\\''s $HOME'\nexit 0\n", post: "#!/bin/bash\nfalse\necho post$UNSET", output: "it's $HOME\npost\n"},
		"routes that read": {routes: "cat", post: "echo post", output: "post\n"},
		"routes that fail": {routes: "exit 3", post: "echo post", fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := newRig(t), request("a")
			req.Join.Script, r.spec.PostInstall = c.routes, c.post
			r.launch(req)
			r.Expect(r.sent("spec", "waitPostInstallFinish")).To(MatchJSON("true"))
			script := r.fake.Machines()[0].Join.Script
			if strings.HasPrefix(c.post, "#!") {
				r.Expect(script).To(HavePrefix("#!/bin/bash\n"))
			}
			sh := exec.CommandContext(t.Context(), "sh")
			sh.Stdin = strings.NewReader(script)
			output, err := sh.CombinedOutput()
			r.Expect(string(output)).To(Equal(c.output))
			r.Expect(err != nil).To(Equal(c.fails))
			r.destroy(req.Owner)
		})
	}
}

func TestHooksMayFillTheLimit(t *testing.T) {
	r := newRig(t)
	r.spec.PreInstall, r.spec.PostInstall = strings.Repeat("#", 3840), strings.Repeat("#", 3840)
	r.destroy(r.launch(request("a")).Owner)

	req := request("b")
	req.Join.Script = "true"
	r.Expect(r.create(req)).To(failWith(providers.Invalid, "huaweiCCE.postInstall", "routes"))
	r.Expect(r.records).NotTo(HaveKey(req.Owner))
}

func TestARequestIsRefusedByFieldBeforeTheCommit(t *testing.T) {
	for field, edit := range map[string]func(*providers.CreateRequest){
		"spec.diskSizeInMb":     func(q *providers.CreateRequest) { q.Size.DiskSizeInMb = 1024*1024 + 1 },
		"spec.kubelet.maxPods":  func(q *providers.CreateRequest) { q.Join.Kubelet.MaxPods = new(int32(257)) },
		"kubeReserved.memory":   func(q *providers.CreateRequest) { q.Join.Kubelet.KubeReserved.Memory = quantity("500M") },
		"systemReserved.memory": func(q *providers.CreateRequest) { q.Join.Kubelet.SystemReserved.Memory = quantity("999999999999999Ti") },
		"kubeReserved.pid":      func(q *providers.CreateRequest) { q.Join.Kubelet.KubeReserved.PID = quantity("3M") },
		"kubeReserved.ephemeral-storage": func(q *providers.CreateRequest) {
			q.Join.Kubelet.KubeReserved.EphemeralStorage = quantity("500Mi")
		},
		"systemReserved.cpu": func(q *providers.CreateRequest) {
			q.Join.Kubelet.KubeReserved.CPU, q.Join.Kubelet.SystemReserved.CPU = quantity("500m"), quantity("500m")
		},
		"spec.networks[0].address": func(q *providers.CreateRequest) { q.NICs[0].Address = netip.MustParsePrefix("10.9.9.9/24") },
		"spec.networks[0].routes":  func(q *providers.CreateRequest) { q.NICs[0].NextHops = []netip.Addr{netip.MustParseAddr("10.9.9.9")} },
		"spec.networks[1].address": func(q *providers.CreateRequest) {
			q.NICs = append(q.NICs, providers.NIC{Network: iaas.PrivateNetwork, Field: "spec.networks[1]", Address: netip.MustParsePrefix("192.168.1.9/24")})
		},
	} {
		t.Run(field, func(t *testing.T) {
			r, req := newRig(t), request("a")
			edit(&req)
			r.Expect(r.create(req)).To(failWith(providers.Invalid, field+": "))
			r.Expect(r.records).To(BeEmpty())
			r.Expect(r.fake.Count(iaas.Create)).To(BeZero())
		})
	}
}

func TestCheckNamesTheField(t *testing.T) {
	data := v1alpha1.HuaweiUserVolume{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 10}, MountPath: "/data"}
	for field, edit := range map[string]func(*v1alpha1.HuaweiCCE){
		"clusterID":                 func(s *v1alpha1.HuaweiCCE) { s.ClusterID = "another" },
		"region":                    func(s *v1alpha1.HuaweiCCE) { s.Endpoints.ECS = "" },
		"endpoints.vpc":             func(s *v1alpha1.HuaweiCCE) { s.Endpoints.VPC += "/prefix" },
		"zones[2]":                  func(s *v1alpha1.HuaweiCCE) { s.Zones = append(s.Zones, "xx-west-1z") },
		"flavorFamilies[1]":         func(s *v1alpha1.HuaweiCCE) { s.FlavorFamilies = []v1alpha1.Name{"c7", "kc1"} },
		"tags[0].key":               func(s *v1alpha1.HuaweiCCE) { s.Tags = []v1alpha1.Tag{{Key: "CCE-Cluster-ID"}} },
		"passwordSecret":            func(s *v1alpha1.HuaweiCCE) { s.KeyPair, s.PasswordSecret = "", fake.SecretName },
		"kubernetesVolume.sizeInGb": func(s *v1alpha1.HuaweiCCE) { s.KubernetesVolume = &v1alpha1.HuaweiVolume{SizeInGb: 19} },
		"userVolumes[1].mountPath":  func(s *v1alpha1.HuaweiCCE) { s.UserVolumes = []v1alpha1.HuaweiUserVolume{data, data} },
		"postInstall":               func(s *v1alpha1.HuaweiCCE) { s.PreInstall, s.PostInstall = strings.Repeat("#", 7680), "#" },
	} {
		t.Run(field, func(t *testing.T) {
			r := newRig(t)
			edit(r.spec)
			r.Expect(r.check(iaas.Network)).To(failWith(providers.Invalid, "spec.provider.huaweiCCE."+field+": "))
		})
	}
}

func TestSubnetsAreFoundInTheClustersVPCAlone(t *testing.T) {
	r := newRig(t)
	r.Expect(r.check(iaas.Network, fake.ForeignNetwork)).To(failWith(providers.Invalid, "spec.networks[1].network", fake.ForeignNetwork))

	cidr := netip.MustParsePrefix("10.1.0.0/24")
	for i := range 1000 {
		r.fake.AddSubnet(fmt.Sprint("filler-", i), cidr)
	}
	sameName := r.fake.AddSubnet(iaas.Network, cidr)
	r.Expect(r.check(iaas.Network)).To(failWith(providers.Invalid, fake.SubnetID, sameName))
	r.Expect(r.check(sameName)).To(Succeed())
}
