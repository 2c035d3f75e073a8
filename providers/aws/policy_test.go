package aws_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	fake "github.com/managednode/operator/test/sandbox/aws"
)

type statement struct {
	Sid, Effect      string
	Action, Resource []string
	Condition        struct{ StringEquals, Null map[string][]string }
}

// policy evaluates as much of IAM's language as the shipped policies use, and refuses the rest.
type policy struct {
	statements []statement
	used       sync.Map
}

func readPolicy(t *testing.T, cluster string, files ...string) *policy {
	t.Helper()
	p, g := &policy{}, NewWithT(t)
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join("..", "..", "artifacts", "aws", file))
		g.Expect(err).NotTo(HaveOccurred())
		variables := map[string]string{"REGION": fake.Region, "ACCOUNT": fake.Account, "EKS_CLUSTER": fake.Cluster, "NODE_ROLE": fake.Profile, "QUEUE": fake.Queue, "CLUSTER_ID": cluster}
		decoder := json.NewDecoder(bytes.NewBufferString(os.Expand(string(text), func(name string) string { return variables[name] })))
		decoder.DisallowUnknownFields()
		var document struct {
			Version   string
			Statement []statement
		}
		g.Expect(decoder.Decode(&document)).To(Succeed())
		g.Expect(document.Statement).To(HaveEach(HaveField("Effect", "Allow")))
		p.statements = append(p.statements, document.Statement...)
	}
	return p
}

func like(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(value)
	})
}

// allows takes * in a cluster ID as a wildcard, since the conformance suite makes its own up.
func (p *policy) allows(a fake.Access) (allowed bool) {
	for _, s := range p.statements {
		applies := slices.Contains(s.Action, a.Action) && like(s.Resource, a.Resource)
		for key, values := range s.Condition.StringEquals {
			applies = applies && a.Keys[key] != "" && like(values, a.Keys[key])
		}
		for key, values := range s.Condition.Null {
			applies = applies && (a.Keys[key] == "") == (values[0] == "true")
		}
		if allowed = allowed || applies; applies {
			p.used.Store(s.Sid+" "+a.Action, true)
		}
	}
	return allowed
}

func TestThePolicyAllowsEachCallAndNoOther(t *testing.T) {
	p := readPolicy(t, "*", "policy.json")
	conformance.Run(t, func(t *testing.T) conformance.Subject {
		t.Helper()
		server := startFake(t)
		server.SetPolicy(p.allows)
		return subject(server, server.Provider())
	})

	// This is what the suite leaves out.
	r := newRig(t)
	r.fake.SetPolicy(p.allows)
	r.spec.InterruptionQueue, r.spec.SourceDestCheck, r.spec.SecurityGroups = fake.Queue, new(false), r.fake.SelfManagedProvider().AWS.SecurityGroups
	r.Expect(r.check()).To(HaveField("Warnings", Not(HaveOccurred())))
	req := withAddress(r.request(""), "10.0.0.9/24")
	req.CapacityType = v1alpha1.CapacitySpot
	m := r.launch(req)
	r.Expect(r.cloud().Configure(t.Context(), m)).To(Succeed())
	req.DryRun = true
	r.Expect(r.create(req)).To(Succeed())
	r.fake.Warn(m.SystemUUID)
	r.Eventually(r.fake.Queued).Should(BeZero())
	r.fake.AttachVolume(m.SystemUUID, true)
	r.destroy(m)

	for _, s := range p.statements {
		for _, action := range s.Action {
			_, used := p.used.Load(s.Sid + " " + action)
			r.Expect(used).To(BeTrue(), "no call needs %s in %s", action, s.Sid)
		}
	}
}

func TestThePolicyChangesOnlyWhatHasTheClustersTag(t *testing.T) {
	p, g := readPolicy(t, "c", "policy.json"), NewWithT(t)
	for _, s := range p.statements {
		for _, action := range slices.DeleteFunc(slices.Clone(s.Action), fake.IsRead) {
			for _, kind := range []string{"instance", "volume", "network-interface"} {
				for _, cluster := range []string{"", "other"} {
					a := fake.Access{Action: action, Resource: "arn:aws:ec2:" + fake.Region + ":" + fake.Account + ":" + kind + "/x", Keys: map[string]string{"aws:ResourceTag/managednode:cluster": cluster}}
					// That call needs the right to the instance too.
					g.Expect(p.allows(a)).To(Equal(action == "ec2:ModifyInstanceAttribute" && kind == "volume"), "%v", a)
				}
			}
		}
	}
}

func TestAdoptionNeedsItsOwnPolicy(t *testing.T) {
	r := newRig(t)
	id := r.fake.AddInstance(nil)
	adopt := func(files ...string) error {
		r.fake.SetPolicy(readPolicy(t, owner.Cluster, files...).allows)
		return r.cloud().Adopt(t.Context(), providers.AdoptRequest{Owner: owner, InstanceUID: "uid", ProviderID: "aws:///" + id})
	}
	r.Expect(adopt("policy.json")).To(beOfKind(providers.Unauthorized, "ec2:CreateTags", "a policy of its own"))
	r.Expect(adopt("policy.json", "policy-adoption.json")).To(Succeed())
	r.fake.SetPolicy(readPolicy(t, owner.Cluster, "policy.json").allows)
	m := r.machine(HaveField("ProviderID", "aws:///"+id), HaveField("Adopted", true))
	m.Size.DiskSizeInMb *= 2
	r.Expect(r.cloud().Resize(t.Context(), m, m.Size, m.Flavor)).To(Succeed())
	r.destroy(r.machine(HaveField("Size", m.Size)))
}
