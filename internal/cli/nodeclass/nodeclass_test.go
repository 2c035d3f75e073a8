package nodeclass

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/internal/cli/textfile"
)

var options = Options{Namespace: "system", Region: "west-1", Cluster: "lab"}

// input returns a test file in which each text is replaced by the next.
func input(g Gomega, name string, edits ...string) []textfile.File {
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for i := 0; i < len(edits); i += 2 {
		g.Expect(string(data)).To(ContainSubstring(edits[i]))
	}
	return []textfile.File{{Name: name, Text: strings.NewReplacer(edits...).Replace(string(data))}}
}

// fields returns the field that each warning names.
func fields(r *Result) (names []string) {
	for _, warning := range r.Warnings {
		names = append(names, strings.Split(warning, ": ")[2])
	}
	return names
}

func TestImport(t *testing.T) {
	const pool = "spec.template.spec."
	for name, want := range map[string]struct {
		group, pool string
		warnings    []string
	}{
		"aws": {`
provider:
  aws: {region: west-1, eks: {cluster: lab}, instanceProfile: managednode-node, architectures: [arm64], securityGroups: [Name=nodes],
    tags: [{key: team, value: search}], volumeTypes: [{name: root, type: gp3, iops: 4000, encrypted: true}]}
networks: [{network: network=VM Network; Name=VM Fleet, dhcp: true}]
diskSizeInMb: 61440
cloudInit: "#!/bin/sh\necho search > /etc/team\n"
kubelet: {maxPods: 40, systemReserved: {cpu: 100m, memory: 200Mi}, evictionSoft: {memory.available: 300Mi}, evictionSoftGracePeriod: {memory.available: 1m0s}}`, `
limits: {cpu: 100}
disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 5m}
template:
  metadata: {labels: {team: search}}
  spec:
    expireAfter: 720h
    nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: general}
    requirements:
      - {key: kubernetes.io/arch, operator: In, values: [arm64]}
      - {key: nodemanager.aldunelabs.com/instance-series, operator: In, values: [m, r]}
      - {key: nodemanager.aldunelabs.com/instance-generation, operator: Gt, values: ["5"]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}`,
			[]string{"spec.detailedMonitoring", "spec.kubelet.podsPerCore", "spec.associatePublicIPAddress", "spec.metadataOptions", pool + "requirements[3]", "metadata.name"}},
		"huawei": {`
provider:
  huaweiCCE: {region: west-1, clusterID: lab, credentialsSecret: huawei, zones: [xx-west-1b], architecture: amd64, extraArchitectures: [arm64],
    subnets: [5b0e7a11-0000-4000-8000-000000000001, VM Fleet], ecsGroupID: 9d1c0a55-0000-4000-8000-000000000007, os: Huawei Cloud EulerOS 2.0, keyPair: ops, runtime: containerd,
    rootVolume: {type: SSD}, kubernetesVolume: {sizeInGb: 120, type: SAS}, userVolumes: [{sizeInGb: 30, type: SSD}]}
diskSizeInMb: 61440
kubelet: {maxPods: 32, kubeReserved: {memory: 700Mi}}`, `
disruption: {consolidateAfter: 5m}
template:
  metadata: {labels: {team: search}}
  spec:
    nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: general}
    requirements:
      - {key: topology.kubernetes.io/zone, operator: In, values: [xx-west-1b]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: nodemanager.aldunelabs.com/instance-series, operator: In, values: [c, kc, ac]}
      - {key: nodemanager.aldunelabs.com/instance-cpu, operator: Lt, values: ["9"]}`,
			[]string{"spec", "spec.blockDeviceMappings.k8s.volumeType", "metadata.name"}},
		"bizfly": {`
provider:
  bizfly: {region: HN, credentialsSecret: bizfly, zones: [HN2, HN1], bke: {clusterID: lab, tokenSecret: bke}, categories: [premium, enterprise], cpuVendors: [AMD],
    imageMapping: [{kubernetesVersion: v1.29.1, imageID: worker-v1-33-2}, {kubernetesVersion: v1.34.1, imageID: worker-v1-34-5}], diskTypes: [HDD],
    capacityTypes: [saving-plan], networkPlan: free_datatransfer, networkPlans: [free_bandwidth], tags: [{key: team, value: search}]}
networks: [{network: VM Network, dhcp: true}]
diskSizeInMb: 51200`, `
disruption: {consolidateAfter: 5m}
template:
  metadata: {labels: {team: search}}
  spec:
    nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: general}
    requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [saving-plan]}
      - {key: nodemanager.aldunelabs.com/category, operator: In, values: [premium]}
      - {key: nodemanager.aldunelabs.com/network-plan, operator: In, values: [free_bandwidth]}`,
			[]string{"spec.template", "spec", "spec", "spec", "spec.tags[0]", pool + "requirements[3]", pool + "startupTaints[0]", "metadata.name"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(Recognize(input(g, name)[0])).To(BeTrue())
			result, err := Import(t.Context(), input(g, name), options)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(yaml.Marshal(result.Groups[0].Spec)).To(MatchYAML(want.group))
			g.Expect(yaml.Marshal(result.Pools[0].Object["spec"])).To(MatchYAML(want.pool))
			g.Expect(result.Pools[0].GetName()).To(Equal("general-managed"))
			g.Expect(fields(result)).To(ConsistOf(want.warnings))
		})
	}
}

func TestWhatIsNotCarriedOverIsNamed(t *testing.T) {
	hash := "$6$salt$" + strings.Repeat("a", 86)
	for _, c := range []struct{ file, from, to, warning, output string }{
		{"aws", "- tags: {Name: nodes}", "- name: nodes", "aws:13: EC2NodeClass general: spec.securityGroupSelectorTerms[0]: not imported", "- CHANGEME"},
		{"aws", "alias: al2023@latest", "alias: bottlerocket@latest", "spec.userData: not imported", "instanceProfile"},
		{"aws", "alias: al2023@latest", "alias: al2023@v20260101", "spec.amiSelectorTerms[0].alias: not imported", "cloudInit"},
		{"aws", "alias: al2023@latest", "{ssmParameter: /my/ami, owner: self}", "spec.amiSelectorTerms[0].owner: not imported", "resolve:ssm:/my/ami"},
		{"aws", "instanceProfile:", "role:", "spec.role: the operator creates no instance profile", "instanceProfile: managednode-node"},
		{"aws", "/dev/xvda", "/dev/xvdb", "raw disk /dev/disk/by-managednode/data0", "deletionPolicy: Delete"},
		{"aws", "systemReserved: {cpu: 100m, memory: 200Mi}", "kubeReserved: {cpu: 1}", "set both cpu and memory", `cpu: "1"`},
		{"aws", "name: general}", "name: other}", "the input lacks its NodeClass", "- amd64"},
		{"huawei", "{sshKey: ops}", "{userPassword: {password: " + base64.StdEncoding.EncodeToString([]byte(hash)) + "}}", "keep that out of Git", hash},
		{"huawei", "{sshKey: ops}", "{userPassword: {password: hunter2}}", "it is no SHA-512 hash", "passwordHash: CHANGEME"},
		{"huawei", "key: topology.kubernetes.io/zone", "key: rack", "pass --zones", "- CHANGEME"},
		{"huawei", "[on-demand]", "[spot]", "has no spot machines", "- spot"},
		{"huawei", "  login:", "  tags: {a: x, b: x, c: x, d: x, e: x, f: x, g: x, h: last, i: x}\n  login:", "spec.tags.i: not imported", "value: last"},
		{"aws", "subnetSelectorTerms:", "subnetSelectorTerms:\n    - id: subnet-" + strings.Repeat("0", 250), "give the subnets one tag", "network: CHANGEME"},
		{"bizfly", "rootDiskSize", "rootDiskSise", "spec.rootDiskSise: not imported", "diskSizeInMb: 40960"},
	} {
		g := NewWithT(t)
		result, err := Import(t.Context(), input(g, c.file, c.from, c.to), options)
		g.Expect(err).NotTo(HaveOccurred(), c.to)
		g.Expect(result.Warnings).To(And(ContainElement(ContainSubstring(c.warning)), Not(ContainElement(ContainSubstring("hunter2")))))
		result.Warnings = nil
		g.Expect(yaml.Marshal(result)).To(ContainSubstring(c.output), c.to)
	}
}

func TestWhatOnlyTheNodePoolSays(t *testing.T) {
	g := NewWithT(t)
	result, err := Import(t.Context(), input(g, "aws", "alias: al2023@latest", "id: ami-0123456789abcdef0", "key: kubernetes.io/arch", "key: rack"), options)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(result.Groups[0].Spec.Provider.AWS.Architectures).To(Equal([]string{"amd64"}))
	g.Expect(fields(result)).To(ContainElement("spec.amiSelectorTerms"))

	result, err = Import(t.Context(), input(g, "bizfly", "[saving-plan]}", "[saving_plan]}\n        - {key: "+bizflyVersionKey+", operator: In, values: [v1.29.1]}"), options)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(result.Groups[0].Spec.Provider.Bizfly).To(And(HaveField("KubernetesVersion", "v1.29.1"), HaveField("CapacityTypes", []string{"saving-plan"})))
	g.Expect(yaml.Marshal(result.Pools)).NotTo(ContainSubstring("saving_plan"))
}

func TestANodePoolKeepsItsOwnMetadataAndADistinctName(t *testing.T) {
	g := NewWithT(t)
	files, long := input(g, "aws"), strings.Repeat("a", 60)
	for _, name := range []string{long + "1", long + "2"} {
		files[0].Text += `
---
{apiVersion: karpenter.sh/v1, kind: NodePool, spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: general}}}}, metadata: {name: ` + name + `,
  labels: {team: a, app.kubernetes.io/instance: b, kustomize.toolkit.fluxcd.io/name: c}, annotations: {note: d, karpenter.sh/nodepool-hash: e, argocd.argoproj.io/tracking-id: f}}}`
	}
	result, err := Import(t.Context(), files, options)
	g.Expect(err).NotTo(HaveOccurred())
	pool := result.Pools[1]
	g.Expect(pool.GetName()).To(And(HaveLen(63), Not(Equal(result.Pools[2].GetName()))))
	g.Expect([]map[string]string{pool.GetLabels(), pool.GetAnnotations()}).To(Equal([]map[string]string{{"team": "a"}, {"note": "d"}}))
}

func TestUserDataWithANodeConfigIsKept(t *testing.T) {
	const config = "apiVersion: node.eks.aws/v1alpha1\n    kind: NodeConfig\n    spec: {containerd: {config: x}}"
	for _, text := range []string{config, "MIME-Version: 1.0\n    Content-Type: multipart/mixed; boundary=B\n\n    --B\n    Content-Type: application/node.eks.aws\n\n    " + config + "\n    --B--"} {
		g := NewWithT(t)
		result, err := Import(t.Context(), input(g, "aws", "#!/bin/sh\n    echo search > /etc/team", text), options)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(result.Groups[0].Spec.CloudInit).To(And(ContainSubstring("application/node.eks.aws"), ContainSubstring("containerd")), "%v", result.Warnings)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ file, from, to, want string }{
		{"bizfly", "rootDiskSize: 50", "rootDiskSize: big", "bizfly:15: BizflyCloudNodeClass general: spec.rootDiskSize: it must be a whole number"},
		{"bizfly", "rootDiskSize: 50", "rootDiskSize: 2000000000", "spec.rootDiskSize: no boot disk has this size"},
		{"bizfly", "[HDD]", "[NVME]", "spec.provider.bizfly.diskTypes[0]"},
		{"aws", "maxPods: 40", "maxPods: many", "spec.kubelet.maxPods: it must be a whole number"},
		{"aws", "volumeSize: 60Gi", `volumeSize: "1e999999999"`, "spec.blockDeviceMappings[0].ebs.volumeSize: it must be a quantity"},
		{"aws", "karpenter.sh/v1", "karpenter.sh/v1beta1", "apiVersion: it must be karpenter.sh/v1"},
		{"aws", "kind: EC2NodeClass\n", "kind: AKSNodeClass\n", "the input has no EC2NodeClass"},
		{"aws", "kind: NodePool", "kind: EC2NodeClass", "has the same name"},
		{"huawei", "  login:", "  kubelet: {}\n  login:", "kubelet is given twice"},
	} {
		g := NewWithT(t)
		g.Expect(Import(t.Context(), input(g, c.file, c.from, c.to), options)).Error().To(MatchError(ContainSubstring(c.want)))
	}
}

func FuzzImport(f *testing.F) {
	for _, name := range []string{"aws", "huawei", "bizfly"} {
		f.Add(input(NewWithT(f), name)[0].Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Import(t.Context(), []textfile.File{{Name: "f", Text: text}}, options)
		if err == nil && len(result.Groups) == 0 {
			t.Error("there is neither a NodeGroup nor an error")
		}
	})
}
