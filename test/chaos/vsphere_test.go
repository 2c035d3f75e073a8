//go:build chaos

package chaos

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var (
	soapMethod = regexp.MustCompile(`Body[^>]*><(\w+)`)
	// taskTime finds the times from which the provider tells a task's age.
	taskTime = regexp.MustCompile(`(<queueTime>|<CurrentTimeResponse[^>]*><returnval>)([^<]+)`)
	// staticAddress finds an interface's addresses in netplan. Only routes have a prefix too, and those stand after "to:".
	staticAddress = regexp.MustCompile(`- "?([\d.]+)/\d+`)
)

type vsphereCloud struct {
	base
	vc    *vcenter.Server
	clock fastClock
	// planted and others are the IDs of foreign VMs and the disks that were there before the run.
	planted, others []string
	// decoded saves unpacking the same metadata at every look.
	mu      sync.Mutex
	decoded map[string][]string
}

func startVSphere(t *testing.T, s site) cloud {
	c := &vsphereCloud{base: newBase(t, sandbox.VSphere, "10.9.0", s), clock: s.clock, decoded: map[string][]string{}}
	fake, _ := c.sandbox.(sandbox.VCenter)
	c.vc, c.others = fake.Server, fake.DiskFiles()
	spec, transport := c.spec.Spec.Provider.VSphere, loopback(t)
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(spec.CABundle))
	// All of httptest's servers have one certificate, so the bundle fits the proxy too.
	spec.Server = s.injector.front(t, spec.Server, transport)
	return c
}

func (*vsphereCloud) classify(r *http.Request, body []byte) call {
	found := soapMethod.FindSubmatch(body)
	if found == nil {
		return restCall(r, false)
	}
	c := call{name: string(found[1]), waits: string(found[1]) == "WaitForUpdatesEx"}
	if c.name == vcenter.Clone {
		c.class = createCall
	} else if slices.Contains(vcenter.Changes, c.name) {
		c.class = write
	}
	return c
}

func (*vsphereCloud) refusal(status int, _ *http.Request, _ []byte) *reply {
	return newReply(status, "text/plain", "no healthy upstream")
}

func (c *vsphereCloud) translate(body []byte) []byte {
	return taskTime.ReplaceAllFunc(body, func(match []byte) []byte {
		parts := taskTime.FindSubmatch(match)
		stamp, err := time.Parse(time.RFC3339Nano, string(parts[2]))
		if err != nil {
			return match
		}
		return c.clock.at(stamp).AppendFormat(slices.Clone(parts[1]), time.RFC3339Nano)
	})
}

// machines goes by the VM's name, so that one which lacks its ownership tag counts too.
func (c *vsphereCloud) machines() (machines []machine) {
	for _, vm := range c.vc.VMs() {
		if !slices.Contains(c.planted, vm.ID) {
			machines = append(machines, machine{id: vm.UUID, owner: vm.Name, cpus: vm.CPUs, memoryMiB: vm.MemoryMiB, diskMiB: int32(vm.DiskMiB), addresses: c.addresses(vm)})
		}
	}
	return machines
}

// addresses are those that the guest is told to take.
func (c *vsphereCloud) addresses(vm vcenter.VM) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	raw := vm.ExtraConfig["guestinfo.metadata"]
	addresses, known := c.decoded[raw]
	if !known {
		metadata, _ := vm.GuestInfo("metadata") // With metadata that cannot be read, the node never converges.
		for _, found := range staticAddress.FindAllSubmatch(metadata, -1) {
			addresses = append(addresses, string(found[1]))
		}
		c.decoded[raw] = addresses
	}
	return addresses
}

func (c *vsphereCloud) leftovers() (names []string) {
	for _, m := range c.machines() {
		names = append(names, "VM "+m.owner)
	}
	for _, file := range c.vc.DiskFiles() {
		if !slices.Contains(c.others, file) && !strings.Contains(file, "] csi-") {
			names = append(names, "disk "+file)
		}
	}
	return names
}

func (c *vsphereCloud) plant(t *testing.T, lookalike string) []foreign {
	ownershipTags := func(cluster string) map[string]string {
		return map[string]string{"managednode.cluster": cluster, "managednode.name": lookalike, "managednode.incarnation": uuid.NewString()}
	}
	return []foreign{
		c.plantVM(t, "", lookalike, ownershipTags(otherCluster)),
		// A clone made by hand inherits all the ownership tags.
		c.plantVM(t, vcenter.Folder, lookalike+"-copy", ownershipTags(clusterID)),
		c.plantVM(t, vcenter.Folder, takenByVM, nil),
	}
}

func (c *vsphereCloud) plantVM(t *testing.T, folder, name string, options map[string]string) foreign {
	made := must(c.vc.CreateVM(t.Context(), folder, types.VirtualMachineConfigSpec{Name: name, ExtraConfig: object.OptionValueListFromMap(options)}))(t)
	id := made.Reference().Value
	c.planted, c.others = append(c.planted, id), c.vc.DiskFiles()
	return newForeign("VM "+name, func() string {
		vm, found := c.vc.ByID(id)
		if !found {
			return ""
		}
		return fmt.Sprint(vm.Name, vm.UUID, vm.InstanceUUID, vm.PoweredOn, vm.CPUs, vm.MemoryMiB, vm.DiskMiB, vm.NICs, vm.ExtraConfig, c.vc.FileExists(vm.DiskFile))
	})
}

func (c *vsphereCloud) attachVolume(ctx context.Context, machineID string) (foreign, error) {
	vms := c.vc.VMs()
	i := slices.IndexFunc(vms, func(vm vcenter.VM) bool { return vm.UUID == machineID })
	if i < 0 {
		return foreign{}, fmt.Errorf("VM %s is gone", machineID)
	}
	file, err := c.vc.AttachDisk(ctx, vms[i], "csi-"+uuid.NewString())
	return newForeign("disk "+file, func() string { return fmt.Sprint("exists: ", c.vc.FileExists(file)) }), err
}
