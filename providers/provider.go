// Package providers is the contract between the controllers and a cloud.
//
// A provider holds no Kubernetes client and knows nothing of kubeadm. None of
// its calls waits for the cloud to finish: a call takes one step, the provider
// reports the change through its Listener, and the caller observes again.
// Every call but Create can be repeated without harm.
package providers

import (
	"context"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// DefaultPollInterval is the time between lists of a cloud that cannot be watched, while a machine is changing.
const DefaultPollInterval = 3 * time.Second

// Provider is one kind of cloud. It owns the sessions that its groups share.
type Provider interface {
	// Serves reports whether spec is for this provider.
	Serves(spec v1alpha1.Provider) bool
	// SecretNames names the Secrets that Open needs for spec.
	SecretNames(spec v1alpha1.Provider) []string
	// Open returns a group's view of the cloud. It does no I/O, and is cheap
	// while spec and secrets stay the same.
	Open(group string, spec v1alpha1.Provider, secrets map[string]Secret) (Cloud, error)
	// Close releases what only this group used.
	Close(group string)
	// Forget stops watching a machine, and changes nothing in the cloud.
	Forget(owner Owner)
	// Listen sets who hears of changes. It is called before any machine is observed.
	Listen(l Listener)
	// Shutdown ends every session. The provider cannot be used afterwards.
	Shutdown()
}

// Secret is the data of a Kubernetes Secret.
type Secret map[string][]byte

// Text returns a value without the newline that a file or echo leaves at its end.
func (s Secret) Text(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

// Listener hears that an observed machine, or work on it, may have changed. It must not block.
type Listener func(Owner)

// Cloud is one group's view of a cloud. Its errors are of type *Error.
type Cloud interface {
	// Traits says how this cloud differs from others.
	Traits() Traits
	// Check resolves all that the group names and returns the scope, which
	// identifies the installation behind the endpoint.
	Check(ctx context.Context, networks []string) (scope string, err error)
	// List returns the owners of the machines in the group's placement that bear the cluster's
	// mark. A cloud that keeps only a digest of the mark looks for the owner among the known names.
	List(ctx context.Context, cluster string, known []string) ([]Owner, error)
	// Observe reads what bears owner's mark. order is the create
	// that was recorded for it, or nil. A machine is reported absent only when
	// the place that would hold it could be seen.
	Observe(ctx context.Context, owner Owner, order *CreateRecord) (Observation, error)
	// Create orders a machine that bears the mark from its first moment, and
	// returns the cloud's receipt. It refuses what it can, then calls commit,
	// and sends the order only if that succeeds; commit's error is returned as
	// it is. After any error but OutcomeUnknown, this call has made no machine.
	Create(ctx context.Context, req CreateRequest, commit Commit) (handle string, err error)
	// Delete takes the next step in destroying m, running or not, and never a
	// disk that someone else attached. It is repeated until Observe no longer finds m.
	Delete(ctx context.Context, m *Machine) error
}

// Commit records an order that is about to be sent. whereabouts comes back in CreateRecord.
type Commit func(ctx context.Context, providerState string) error

// Identifier is a Cloud in which an image or a network can have several names.
type Identifier interface {
	// Identify returns the object that a manifest means by name now, with its ID and its other usual names. An image
	// is named by a template, an image ID or a Kubernetes version. The error is Invalid if there is no one such object.
	Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error)
}

// Bootstrapper is a Cloud whose machines are created powered off and take their boot
// data afterwards. Other clouds get it in CreateRequest.Boot.
type Bootstrapper interface {
	// Boot takes the next step toward a running machine that holds what render
	// returns. On a running machine it replaces only the user data.
	Boot(ctx context.Context, req CreateRequest, render Renderer) error
	// WipeUserData removes the user data and keeps the metadata.
	WipeUserData(ctx context.Context, owner Owner) error
}

// Renderer makes the boot data for a machine. macs has one item for each of CreateRequest.NICs.
type Renderer func(m *Machine, macs []string) (BootData, error)

// Promiser is a Cloud that knows a machine's provider ID as soon as it has taken the order. Autoscalers wait for that ID.
type Promiser interface {
	// Promise returns the ID that the machine of an accepted order will have when it runs, or "". It does no I/O.
	Promise(req CreateRequest, handle string) string
}

// Stopper is a Cloud that can shut a guest down in good order.
type Stopper interface {
	ShutDown(ctx context.Context, m *Machine) error
}

// Switch is a Cloud that can cut and restore a machine's power.
type Switch interface {
	PowerOn(ctx context.Context, m *Machine) error
	PowerOff(ctx context.Context, m *Machine) error
	// Reset restarts a running machine without asking its guest.
	Reset(ctx context.Context, m *Machine) error
}

// Resizer is a Switch whose machines can change size, as far as Machine.Resizing says.
type Resizer interface {
	Switch
	// Resize takes the next step toward the size, the disk first. flavor is for a Catalog.
	Resize(ctx context.Context, m *Machine, size v1alpha1.Size, flavor string) error
}

// Adopter is a Cloud that can mark a machine which it did not make.
type Adopter interface {
	// Adopt marks a machine that lies in the group's placement and bears no mark, and does not disturb it.
	Adopt(ctx context.Context, claim Claim) error
}

// Claim names a machine to adopt, by what its Node says.
type Claim struct {
	Owner       Owner
	InstanceUID string
	// SystemUUID counts only where ProviderID is empty.
	ProviderID, SystemUUID string
	// Name must be the machine's, unless it is empty.
	Name string
}

// Catalog is a Cloud whose machines come in flavours. The caller chooses among them.
type Catalog interface {
	// Offerings returns what the group may order. Of two flavours of one size, the preferred one comes first.
	Offerings(ctx context.Context) ([]v1alpha1.Offering, error)
}

// GarbageCollector is a Cloud in which things are made for a machine that can outlast it, or a failed order.
type GarbageCollector interface {
	// CollectGarbage takes the next step in removing Observation.OrphanedResources.
	CollectGarbage(ctx context.Context, owner Owner, order CreateRecord) error
}
