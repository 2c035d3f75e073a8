// Package guest simulates the guests of VMs. A guest knows only what its VM
// was handed: if the rendered data is wrong, its Node does not appear.
package guest

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// Machine is what a guest can learn from its hardware.
type Machine struct {
	UUID               string
	CPUs, MemoryMiB    int32
	MACs               []string
	UserData, Metadata []byte
	// DiskSerials has udev's ID_SERIAL for each attached disk.
	DiskSerials []string
	// hosted is set in a public cloud, which configures the network and hands over no Metadata.
	hosted *iaas.Machine
}

// Hardware is a guest's VM.
type Hardware interface {
	Read() (Machine, error)
	ReportAddresses(byMAC map[string][]string)
	// Report sends a line of the join script to the operator, where the cloud can.
	Report(line string)
}

// Quirks make guests differ from the well-behaved one.
type Quirks struct {
	// NetworkTime is how long a new Node keeps the taints of its cluster's addons.
	BootTime, NetworkTime time.Duration
	// CloudLabels are what a cloud controller manager sets after that, on a cloud that has none of its own.
	CloudLabels map[string]string
	// Lease, if set, is the address that DHCP hands to everyone.
	Lease string
	// NoLease spares the API server the renewals of the Node's Lease.
	NoLease bool
	// Version is that of the image's kubelet. Default: the cluster's.
	Version string
	// Register edits the Node before it is created.
	Register func(*corev1.Node)
}

// State is what a guest has done.
type State struct {
	Hostname     string
	Boots, Joins int
	// Interfaces are by MAC.
	Interfaces  map[string]Interface
	KubeletArgs map[string]string
	// Disks maps the names under /dev/disk/by-managednode to the serials of their disks.
	Disks map[string]string
	Token string
	// SSHKeys are the default user's.
	SSHKeys []string
	// Version is the kubelet's.
	Version string
	// Steps has the name of each step that the agent has carried out, and Files what those wrote.
	Steps []string
	Files map[string]string
	// Registered is the Node as the kubelet first sent it.
	Registered *corev1.Node
	// Err is why the last boot failed.
	Err error
}

type guest struct {
	State
	instanceID string
	kubelet    *kubelet
	server     *Server
	up         bool
	// unstarted is the machine of a new Node, until its addons have started.
	unstarted *Machine
	// hardware is that of the present boot. tasks has how each task has ended.
	hardware Hardware
	tasks    map[string]outcome
	// initialized is closed by initialize, once the cloud has finished with the Node.
	initialized chan struct{}
	initialize  func()
	// halt ends the present boot, and halted says that it has ended.
	halt   context.CancelFunc
	halted chan struct{}
}

// Fleet is all the guests of one cluster.
type Fleet struct {
	config  *rest.Config
	admin   kubernetes.Interface
	clock   clock.WithTicker
	kubeadm *version.Version
	stop    context.CancelFunc
	stopped context.Context //nolint:containedctx // Guests are started by callbacks that have none.
	running sync.WaitGroup

	mu     sync.Mutex
	guests map[string]*guest
	quirks Quirks
	plane  ControlPlane
	holds  [2]chan struct{}
	leases map[string]netip.Addr
	onHalt func(node string)
	// onTask is never nil.
	onTask func(node string, task cloudinit.Task) error
}

// Start returns a fleet whose kubeadm has the version of the cluster.
func Start(admin *rest.Config, c clock.WithTicker) (*Fleet, error) {
	client, err := kubernetes.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	info, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	f := &Fleet{config: admin, admin: client, clock: c, guests: map[string]*guest{}, leases: map[string]netip.Addr{}}
	f.OnTask(nil)
	if f.kubeadm, err = version.ParseGeneric(info.GitVersion); err != nil {
		return nil, err
	}
	f.stopped, f.stop = context.WithCancel(context.Background())
	return f, errors.Join(f.runPods(f.stopped), f.runJobs(f.stopped))
}

// Stop ends every guest.
func (f *Fleet) Stop() {
	f.locked(f.stop)
	f.running.Wait()
}

func (f *Fleet) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// SetQuirks applies to the boots from now on.
func (f *Fleet) SetQuirks(q Quirks) { f.locked(func() { f.quirks = q }) }

// Stage is a point at which a boot can be held.
type Stage int

// The stages.
const (
	// BeforeBoot is before the guest has read anything.
	BeforeBoot Stage = iota
	// BeforeRegistration is after it has authenticated.
	BeforeRegistration
)

// Hold stops the boots that begin from now on at a stage, until release is called.
func (f *Fleet) Hold(stage Stage) (release func()) {
	gate := make(chan struct{})
	f.locked(func() { f.holds[stage] = gate })
	return sync.OnceFunc(func() { close(gate) })
}

// State returns what the guest of a VM has done so far.
func (f *Fleet) State(id string) (state State) {
	f.locked(func() {
		if g := f.guests[id]; g != nil {
			state = g.State
		}
	})
	return state
}

// StateOfNode is State for the guest whose kubelet runs as a Node.
func (f *Fleet) StateOfNode(name string) (state State) {
	if g := f.runs(name); g != nil {
		f.locked(func() { state = g.State })
	}
	return state
}

// Started reports whether a VM has ever been powered on.
func (f *Fleet) Started(id string) (started bool) {
	f.locked(func() { started = f.guests[id] != nil })
	return started
}

// PowerOn boots a VM's guest. It does not block.
func (f *Fleet) PowerOn(id string, hardware Hardware) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped.Err() != nil {
		return
	}
	if f.guests[id] == nil {
		initialized := make(chan struct{})
		f.guests[id] = &guest{tasks: map[string]outcome{}, initialized: initialized, initialize: sync.OnceFunc(func() { close(initialized) })}
	}
	g := f.guests[id]
	ctx, halt := context.WithCancel(f.stopped)
	before, halted, quirks, holds := g.halted, make(chan struct{}), f.quirks, f.holds
	g.halt, g.halted = halt, halted
	f.running.Go(func() {
		defer close(halted)
		if before != nil {
			<-before
		}
		f.live(ctx, g, hardware, quirks, holds)
	})
}

// Halt stops a VM's guest, whether or not the VM is powered off. It does not block.
func (f *Fleet) Halt(id string) {
	f.locked(func() {
		if g := f.guests[id]; g != nil {
			if g.up && f.onHalt != nil {
				f.onHalt(g.kubelet.node.Name)
			}
			g.up = false
			g.halt()
		}
	})
}

// OnHalt has Halt report each Node whose kubelet it stops. do must not call the fleet.
func (f *Fleet) OnHalt(do func(node string)) { f.locked(func() { f.onHalt = do }) }

// Crash stops the guest of a Node, and leaves its VM on. It reports whether that guest was running.
func (f *Fleet) Crash(node string) bool {
	g := f.runs(node)
	if g != nil {
		f.locked(func() {
			g.up = false
			g.halt()
		})
	}
	return g != nil
}

// runs returns the guest whose kubelet runs as a Node, or nil.
func (f *Fleet) runs(node string) (found *guest) {
	f.locked(func() {
		for _, g := range f.guests {
			if g.up && g.kubelet.node.Name == node {
				found = g
			}
		}
	})
	return found
}

func (f *Fleet) lease(mac string, q Quirks) (address string) {
	if q.Lease != "" {
		return q.Lease
	}
	f.locked(func() {
		if !f.leases[mac].IsValid() {
			n := len(f.leases)
			f.leases[mac] = netip.AddrFrom4([4]byte{10, 0, byte(100 + n/250), byte(1 + n%250)})
		}
		address = f.leases[mac].String()
	})
	return address
}
