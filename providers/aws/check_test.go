package aws_test

import (
	"net/http"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/aws"
	fake "github.com/managednode/operator/test/sandbox/aws"
)

func (r *rig) set(settings string) {
	r.Expect(yaml.UnmarshalStrict([]byte("{"+settings+"}"), r.spec)).To(Succeed())
}

func TestInstanceTypesKeepToTheGroup(t *testing.T) {
	for settings, want := range map[string][]string{
		"instanceSizes: [large, small]":                                     {"m7i.large", "c7i.large", "t3.small on request"},
		"instanceSizes: [large], architectures: [arm64, amd64]":             {"m7g.large", "c7g.large", "m7i.large", "c7i.large"},
		"instanceFamilies: [t3, g4dn, c7i], instanceSizes: [small, xlarge]": {"t3.small", "g4dn.xlarge on request", "c7i.xlarge"},
	} {
		r := newRig(t)
		r.set(settings)
		info, err := r.check()
		r.Expect(err).NotTo(HaveOccurred())
		var names []string
		for _, o := range info.Offerings {
			names = append(names, o.Name+map[bool]string{true: " on request"}[o.OnRequest])
		}
		r.Expect(names).To(Equal(want), settings)
	}
}

func TestSelectorsAreResolvedAndRecorded(t *testing.T) {
	r := newRig(t)
	r.set("architectures: [amd64, arm64], zones: [eu-west-1b]")
	before, err := r.check()
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(before.Subnets).To(ConsistOf(HaveField("CIDR", "10.0.0.0/24"), HaveField("CIDR", "10.0.1.0/24")))
	r.Expect(before.Offerings).To(HaveEach(HaveField("Zones", ConsistOf(fake.ZoneB))))
	r.Expect(before.Images).To(HaveLen(4))
	for _, flavor := range []string{"m7i.large", "m7g.large", "g4dn.xlarge"} {
		req := r.request("")
		req.Flavor, req.Zone = flavor, fake.ZoneB
		m, o := r.launch(req), before.Offerings[slices.IndexFunc(before.Offerings, func(o v1alpha1.Offering) bool { return o.Name == flavor })]
		r.Expect(m.ImageID).To(Equal(before.Images[providers.ImageKey{Variant: o.ImageVariant()}]))
		r.destroy(m)
	}

	r.set("amis: ['role = no*'], securityGroups: [nodes, " + fake.ClusterSecurityGroup + "]")
	older, _ := r.check()
	r.Expect(older.SecurityGroups).To(HaveLen(2))
	r.fake.PublishImages()
	newer, _ := r.check()
	for key, id := range older.Images {
		r.Expect(newer.Images[key]).NotTo(BeElementOf("", id, before.Images[key]))
	}
}

func TestEachMistakeIsReported(t *testing.T) {
	r := newRig(t)
	r.set("amis: [node, 'resolve:ssm:/none'], zones: [eu-west-1z], instanceFamilies: [m4], instanceSizes: [larg], securityGroups: [node], instanceProfile: none")
	_, err := r.check()
	r.Expect(err).To(beOfKind(providers.Invalid, "The closest are: node-2", "no SSM parameter /none", "zones[0]", `Nitro instance family "m4"`, "The closest are: large", "The closest are: nodes", `profile "none"`))

	for settings, says := range map[string]string{
		"eks: {cluster: other}":                          `no EKS cluster "other"`,
		"amis: [two-volumes], architectures: [arm64]":    "none of them is for arm64",
		"instanceFamilies: [t3], instanceSizes: [large]": "no instance type",
	} {
		r := newRig(t)
		r.set(settings)
		r.Expect(errorOf(r.check())).To(MatchError(ContainSubstring(says)))
	}

	r.set("tags: [{key: 'managednode:name'}], volumeTypes: [{name: a, iops: 1000}, {name: b, type: io2, throughput: 200}, {name: c, encrypted: false, kmsKeyID: k}]")
	description, _ := aws.Factory.Describe(v1alpha1.Provider{AWS: r.spec})
	r.Expect(description.Invalid).To(beOfKind(providers.Invalid, "tags[0].key", "volumeTypes[0].iops", "volumeTypes[1].iops", "volumeTypes[1].throughput", "volumeTypes[2].kmsKeyID"))
}

func TestANodeRoleThatCannotJoinIsReported(t *testing.T) {
	r := newRig(t)
	const command = "aws eks create-access-entry --cluster-name lab --type EC2_LINUX --principal-arn " + fake.NodeRole
	for _, entry := range []string{"", "STANDARD"} {
		r.fake.SetAccess(entry, false)
		r.Expect(errorOf(r.check())).To(MatchError(ContainSubstring(command)))
	}
	r.fake.SetAccess("", true)
	r.Expect(r.check()).To(HaveField("Warnings", MatchError(ContainSubstring("aws-auth"))))
	r.fake.Reject("iam:GetInstanceProfile", http.StatusForbidden, "AccessDenied", "")
	r.spec.InterruptionQueue = "none"
	r.Expect(r.check()).To(HaveField("Warnings", beOfKind(providers.Unauthorized, "it is not known whether", "the queue cannot be read")))
}
