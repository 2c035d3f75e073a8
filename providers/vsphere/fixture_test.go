package vsphere_test

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/tags"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/vsphere"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// fixture is a provider and a simulated vCenter of its own.
type fixture struct {
	*WithT
	t        *testing.T
	vc       *vcenter.Server
	finder   *find.Finder
	provider providers.Provider
	// spec is the group's. A test edits it as a user would.
	spec *v1alpha1.VSphere
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var defaultOptions = providers.Options{Clock: clock.RealClock{}, Notify: func(providers.Owner) {}, MaxClones: providers.DefaultMaxClones}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	vc := must(vcenter.Start(t.Context()))
	t.Cleanup(vc.Close)
	provider := vsphere.Factory.New(defaultOptions)
	t.Cleanup(provider.Shutdown)
	return &fixture{WithT: NewWithT(t), t: t, vc: vc, finder: must(vc.Finder(t.Context())), provider: provider, spec: vc.Spec()}
}

// fullCloud is all that the provider's Cloud implements and these tests call.
type fullCloud interface {
	providers.Cloud
	providers.Bootstrapper
}

func (f *fixture) cloud() fullCloud {
	secrets := map[string]providers.Secret{"vsphere": {"username": []byte(vcenter.Username), "password": []byte(vcenter.Password)}}
	cloud, ok := must(f.provider.Open("lab", v1alpha1.Provider{VSphere: f.spec.DeepCopy()}, secrets)).(fullCloud)
	f.Expect(ok).To(BeTrue())
	return cloud
}

func request(name string) providers.CreateRequest {
	return providers.CreateRequest{
		Owner: providers.Owner{Cluster: "test", Name: name}, InstanceUID: uuid.NewString(), Name: name,
		Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: vcenter.TemplateDiskMiB},
		NICs: []providers.NIC{{Network: vcenter.DistributedNetwork, Field: "spec.networks[0]", Primary: true}},
	}
}

func (f *fixture) create(req providers.CreateRequest) *providers.CreateRecord {
	result, err := f.cloud().Create(f.t.Context(), req, func(context.Context, string) error { return nil })
	f.Expect(err).NotTo(HaveOccurred())
	return &providers.CreateRecord{Handle: result.Handle}
}

func (f *fixture) machine(owner providers.Owner, record *providers.CreateRecord) *providers.Machine {
	var seen providers.Observation
	f.Eventually(func() (_ bool, err error) {
		seen, err = f.cloud().Observe(f.t.Context(), owner, record)
		return seen.Busy, err
	}, time.Minute).Should(BeFalse())
	f.Expect(seen.Failure).NotTo(HaveOccurred())
	f.Expect(seen.Machines).To(HaveLen(1))
	return seen.Machines[0]
}

// launch creates a VM and starts it.
func (f *fixture) launch(req providers.CreateRequest) vcenter.VM { return f.start(req, f.create(req)) }

func (f *fixture) start(req providers.CreateRequest, record *providers.CreateRecord) vcenter.VM {
	steps := 0
	for m := f.machine(req.Owner, record); m.Power != providers.Running; m = f.machine(req.Owner, nil) {
		steps++
		f.Expect(steps).To(BeNumerically("<", 5))
		f.Expect(f.cloud().Boot(f.t.Context(), req, func(*providers.Machine, []string) (providers.BootData, error) {
			return providers.BootData{ID: "token", UserData: []byte("user data"), Metadata: []byte("metadata")}, nil
		})).To(Succeed())
	}
	var vm vcenter.VM
	f.Expect(f.vc.VMs()).To(ContainElement(HaveField("Name", req.Name), &vm))
	return vm
}

// dryRun returns nil if the provider would send req.
func (f *fixture) dryRun(req providers.CreateRequest) error {
	req.DryRun = true
	before := f.vc.ChangesMade()
	_, err := f.cloud().Create(f.t.Context(), req, nil)
	f.Expect(f.vc.ChangesMade()).To(Equal(before))
	return err
}

// addTags makes a category with its tags, and adds them to the group.
func (f *fixture) addTags(category tags.Category, names ...string) *tags.Manager {
	ctx, client := f.t.Context(), rest.NewClient(f.vc.Admin)
	f.Expect(client.Login(ctx, url.UserPassword(vcenter.AdminUsername, vcenter.AdminPassword))).To(Succeed())
	manager := tags.NewManager(client)
	id := must(manager.CreateCategory(ctx, &category))
	for _, name := range names {
		must(manager.CreateTag(ctx, &tags.Tag{Name: name, CategoryID: id}))
		f.spec.Tags = append(f.spec.Tags, v1alpha1.VSphereTag{Category: category.Name, Name: name})
	}
	return manager
}
