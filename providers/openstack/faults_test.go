package openstack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox/iaas"
	fake "github.com/managednode/operator/test/sandbox/openstack"
)

func (r *rig) atRest(ctx context.Context, record *providers.CreateRecord) (seen providers.Observation) {
	r.Eventually(func() (_ providers.Observation, err error) {
		seen, err = r.cloud.Observe(ctx, owner, record)
		return seen, err
	}).Should(HaveField("Busy", false))
	return seen
}

func (r *rig) launch(ctx context.Context) *providers.Machine {
	r.Expect(r.create(ctx)).Error().NotTo(HaveOccurred())
	return r.atRest(ctx, nil).Machines[0]
}

func TestAServerOnADeadHostCanBeDeleted(t *testing.T) {
	r := newRig(t)
	m := r.launch(t.Context())
	shutDown := func() providers.Kind {
		power, _ := r.cloud.(providers.PowerManager)
		return providers.KindOf(power.SetPower(t.Context(), m, providers.ShutDown))
	}
	r.fake.Hang(m.SystemUUID, "rebooting_hard")
	r.Expect(shutDown()).To(Equal(providers.Queued))
	r.ahead.Store(int64(6 * time.Minute))
	r.Expect(shutDown()).To(Equal(providers.Failed), "a refusal starts the shutdown's timeout")
	r.Expect(r.cloud.Delete(t.Context(), r.atRest(t.Context(), nil).Machines[0])).To(Succeed())
	r.Eventually(r.fake.Machines).Should(BeEmpty())
}

func TestALastingRefusalToConfirmAResizeIsReported(t *testing.T) {
	r := newRig(t)
	m := r.launch(t.Context())
	power, _ := r.cloud.(providers.PowerManager)
	resize := func() error {
		return power.Resize(t.Context(), m, v1alpha1.Size{VCPUs: 4, MemorySizeInMb: 8192}, "c4.m8")
	}
	r.Expect(resize()).To(Succeed())
	r.replyTo(http.MethodPost, "/action", 400, `{"badRequest": {"message": "Instance has not been resized."}}`)
	r.Eventually(resize).Should(And(HaveField("Kind", providers.Queued), MatchError(ContainSubstring("waiting for Nova to confirm"))))
	r.ahead.Store(int64(6 * time.Minute))
	r.Expect(resize()).To(And(HaveField("Kind", providers.Unavailable), MatchError(ContainSubstring("confirm or revert the resize yourself"))))
}

func TestARootVolumeThatNovaGaveUpOnIsRemoved(t *testing.T) {
	r := newRig(t)
	root := r.fake.AttachVolume("", false)
	r.replyTo(http.MethodGet, "/servers/detail", 200, fmt.Sprintf(`{"servers": [{"id": "s", "status": "ERROR", "image": "", "metadata": {"managednode_cluster": "c", "managednode_name": "a"},
		"fault": {"message": "Build of instance s aborted: Volume %s did not finish being created even after we waited 187 seconds"}}]}`, root))
	m := r.atRest(t.Context(), nil).Machines[0]
	r.Expect(m.NeverRan).To(BeTrue())
	collector, _ := r.cloud.(providers.GarbageCollector)
	r.Expect(collector.CollectGarbage(t.Context(), owner, providers.CreateRecord{ProviderState: m.ProviderState})).To(Succeed())
	r.Expect(r.fake.Describe(root)).To(BeEmpty())
}

func TestAForcedDeletionSparesOtherVolumes(t *testing.T) {
	r := newRig(t)
	r.fake.SetQuirks(fake.Quirks{SoftDelete: true})
	m := r.launch(t.Context())
	r.Expect(r.cloud.Delete(t.Context(), m)).To(Succeed())
	theirs := r.fake.AttachVolume(m.SystemUUID, true)
	collector, _ := r.cloud.(providers.GarbageCollector)
	// Without a state, only Nova's refusal shows which volume is the root.
	r.Eventually(collector.CollectGarbage).WithArguments(t.Context(), owner, providers.CreateRecord{}).Should(Succeed())
	r.Expect(r.fake.Leftovers()).To(BeEmpty())
	r.Expect(r.fake.Describe(theirs)).NotTo(BeEmpty())
}

func TestADisabledZoneIsSoldOut(t *testing.T) {
	r := newRig(t)
	r.replyTo(http.MethodGet, "/os-availability-zone", 200, `{"availabilityZoneInfo": [{"zoneName": "az1", "zoneState": {"available": false}}, {"zoneName": "az2", "zoneState": {"available": true}}]}`)
	r.Expect(r.cloud.Check(t.Context(), nil)).To(HaveField("Offerings", HaveEach(And(HaveField("Zones", ConsistOf("az2")), HaveField("SoldOut", ConsistOf("az1"))))))
	_, err := r.create(t.Context())
	r.Expect(providers.KindOf(err)).To(Equal(providers.SoldOut))
}

func TestACloudNeedsNoRouters(t *testing.T) {
	r := newRig(t)
	r.replyTo(http.MethodGet, "/floatingips", 404, `{"NeutronError": {"message": "The resource could not be found."}}`)
	r.Expect(r.launch(t.Context()).Power).To(Equal(providers.Running))
}

func TestAnOutageOfCinderHoldsUpOnlyServersThatBootFromIt(t *testing.T) {
	r := newRig(t)
	r.launch(t.Context())
	r.replyTo(http.MethodGet, "/volumes/detail", 503, "")
	r.fake.AddServer("b", map[string]string{"managednode_cluster": "c", "managednode_name": "b"})
	r.Eventually(r.cloud.Observe).WithArguments(t.Context(), providers.Owner{Cluster: "c", Name: "b"}, (*providers.CreateRecord)(nil)).Should(HaveField("Machines", HaveLen(1)))
	r.Expect(r.cloud.Observe(t.Context(), owner, nil)).Error().To(MatchError(ContainSubstring("Cinder")))
}

func TestADryRunFindsAPortThatTheReplacementCannotHave(t *testing.T) {
	r := newRig(t)
	m := r.launch(t.Context())
	dryRun := func(network, address string) error {
		req := request()
		req.DryRun, req.NICs[0].Network, req.NICs[0].Address = true, network, netip.MustParsePrefix(address)
		_, err := r.cloud.Create(t.Context(), req, nil)
		return err
	}
	r.Expect(dryRun(iaas.Network, "10.0.0.100/24")).To(Succeed(), "the server's own address")
	r.Expect(dryRun(fake.External, "203.0.113.9/24")).To(MatchError(ContainSubstring("disallowed by policy")))
	r.replyTo(http.MethodGet, "/ports", 200, fmt.Sprintf(`{"ports": [{"id": "p", "device_id": %q, "fixed_ips": [{"subnet_id": "net-vm-network-0", "ip_address": "10.0.0.100"}]}]}`, m.SystemUUID))
	r.Expect(dryRun(iaas.Network, "10.0.0.100/24")).To(MatchError(ContainSubstring("openstack port set --description managednode-")))
}
