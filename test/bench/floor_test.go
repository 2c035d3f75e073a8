package bench

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"

	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// floor makes nodes with bare govmomi calls: clone, reconfigure, power on. The login, the
// lookups and one token for all are done beforehand, and the VM's MAC and UUID cost it no call.
type floor struct {
	*environment
	vc       sandbox.VCenter
	template *object.VirtualMachine
	folder   *object.Folder
	pool     *object.ResourcePool
	join     cloudinit.Distribution
	clones   chan struct{}
}

func newFloor(w *environment) *floor {
	f, ctx := &floor{environment: w, clones: make(chan struct{}, providers.DefaultMaxClones)}, w.b.Context()
	f.vc, _ = w.cloud.(sandbox.VCenter)
	u := must(url.Parse(f.vc.URL()))
	u.User = url.UserPassword(vcenter.Username, vcenter.Password)
	client := must(govmomi.NewClient(ctx, u, true))
	client.DefaultTransport().MaxIdleConnsPerHost = 2 * providers.DefaultMaxClones
	finder := find.NewFinder(client.Client)
	f.template = must(finder.VirtualMachine(ctx, "/DC0/vm/"+vcenter.Template))
	f.folder = must(finder.Folder(ctx, "/DC0/vm/"+vcenter.Folder))
	f.pool = must(finder.ResourcePool(ctx, "/DC0/host/"+vcenter.Pool))

	token := must(jointoken.Store{Client: w.cluster.Client}.Mint(ctx, providers.Owner{Name: "floor"}, bootstrap.TokenUse(w.group), time.Now()))
	resolver := bootstrap.Resolver{Client: w.cluster.Client, Version: discovery.NewDiscoveryClientForConfigOrDie(w.cluster.Config)}
	f.join = must(resolver.Resolve(ctx, w.group, token.Value()))
	return f
}

// make returns the time until n more Nodes are Ready.
func (f *floor) make(n int) time.Duration {
	names := f.names(n)
	return f.timeUntilReady(&corev1.NodeList{}, names, func(ctx context.Context) error {
		return each(names, n, func(name string) error { return f.start(ctx, name) })
	})
}

func (f *floor) clone(ctx context.Context, name string) (*types.TaskInfo, error) {
	f.clones <- struct{}{}
	defer func() { <-f.clones }()
	task, err := f.template.Clone(ctx, f.folder, name, types.VirtualMachineCloneSpec{Location: types.VirtualMachineRelocateSpec{Pool: new(f.pool.Reference())}})
	if err != nil {
		return nil, err
	}
	return task.WaitForResult(ctx)
}

func (f *floor) start(ctx context.Context, name string) error {
	info, err := f.clone(ctx, name)
	if err != nil {
		return err
	}
	cloned, _ := info.Result.(types.ManagedObjectReference)
	vm, _ := f.vc.ByID(cloned.Value)
	machine := cloudinit.Machine{
		Name: name, InstanceID: vm.UUID, ProviderID: "vsphere://" + vm.UUID,
		Interfaces: []cloudinit.Interface{{MAC: vm.NICs[0].MAC, Primary: true, DHCP4: true}},
	}
	userData, errUserData := cloudinit.UserData(machine, f.join)
	metadata, errMetadata := cloudinit.Metadata(machine)
	handle := object.NewVirtualMachine(f.template.Client(), cloned)
	return errors.Join(errUserData, errMetadata,
		vcenter.Await(handle.Reconfigure(ctx, types.VirtualMachineConfigSpec{
			ExtraConfig: object.OptionValueListFromMap(map[string]string{"guestinfo.userdata": string(userData), "guestinfo.metadata": string(metadata)}),
		})),
		vcenter.Await(handle.PowerOn(ctx)))
}
