// Package providers is the contract between the controllers and a cloud.
//
// A provider has no Kubernetes client and knows nothing of kubeadm. No call waits for the cloud to finish:
// it takes one step, the provider reports the change through Options.Notify, and the caller observes again.
// Every call but Create can be repeated without harm.
package providers

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
)

// Factory is one kind of cloud. Each provider package exports one, and providers/all lists them.
type Factory struct {
	// Name is the provider's field in a NodeGroup.
	Name     string
	Starter  Starter
	Describe Describer
	New      func(Options) Provider
}

// Starter is the provider's part of a first manifest, as commented YAML without indentation. CHANGEME marks what the user must fill in.
type Starter struct {
	// Secret has the keys of the credentials. It is empty if the operator usually has its own.
	Secret string
	// Settings returns the provider's fields, all but the name of that Secret. nodes are those of the cluster, if it can be read.
	Settings func(nodes []corev1.Node) string
	// Network is a comment that says what a network's name is here.
	Network string
}

// The defaults of Options.
const (
	DefaultPollInterval = 3 * time.Second
	DefaultMaxClones    = 32
)

// Options configure every provider.
type Options struct {
	Clock clock.Clock
	// Notify is called when an observed machine, or work on it, may have changed. It must not block.
	Notify func(Owner)
	// PollInterval is the time between lists of a cloud that cannot be watched, while a machine is changing.
	PollInterval time.Duration
	// MaxClones is the most clones in flight on one endpoint.
	MaxClones int
	// ClusterVersion returns the API server's version, such as v1.34.3.
	ClusterVersion func() (string, error)
}

// Provider owns the sessions that the groups of one kind of cloud share.
type Provider interface {
	// Open returns a group's view of the cloud. It does no I/O, and is cheap while spec and secrets stay the same.
	Open(group string, spec v1alpha1.Provider, secrets map[string]Secret) (Cloud, error)
	// Close releases what only this group used.
	Close(group string)
	// Forget stops watching a machine, and changes nothing in the cloud.
	Forget(owner Owner)
	// Shutdown ends every session. The provider cannot be used afterwards.
	Shutdown()
}

// Secret is the data of a Kubernetes Secret.
type Secret map[string][]byte

// Text returns a value without the newline that a file or echo leaves at its end.
func (s Secret) Text(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

// Cloud is one group's view of a cloud. Its errors are of type *Error.
type Cloud interface {
	// Check resolves all that the group names, and reports each mistake, as Errors. It returns the scope with an error too, once that is known.
	Check(ctx context.Context, networks []string) (GroupInfo, error)
	// Identify returns the image or network that a manifest means by name now, with its ID and its other usual names.
	// The error is Invalid if there is no one such object.
	Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error)
	// List returns the owners of the machines in the group's placement that have the cluster's ownership
	// tag. A cloud that keeps only a digest of the tag looks for the owner among the known names.
	List(ctx context.Context, cluster string, known []string) ([]Owner, error)
	// Observe reads what has owner's ownership tag. record is the create call that was recorded for
	// it, or nil. A machine is reported absent only when the place that would hold it could be seen.
	Observe(ctx context.Context, owner Owner, record *CreateRecord) (Observation, error)
	// Create makes a machine that has the ownership tag from its first moment. It refuses what it can, then
	// calls commit, and sends the request only if that succeeds; commit's error is returned as it is.
	// After any error but OutcomeUnknown, this call has made no machine. A dry run returns before commit, which may be nil.
	Create(ctx context.Context, req CreateRequest, commit Commit) (CreateResult, error)
	// Delete takes the next step in destroying m, running or not, and never destroys a
	// disk that someone else attached. It is repeated until Observe no longer finds m.
	Delete(ctx context.Context, m *Machine) error
}

// GroupInfo is what Check finds out about a group.
type GroupInfo struct {
	// Scope identifies the installation behind the endpoint.
	Scope string
	// Offerings are the flavors that the group may use. Of two flavors of one size, the preferred one comes first.
	Offerings []v1alpha1.Offering
	// NodeDefaults has, by flavor, what is not as the kubelet and the request would have it.
	NodeDefaults map[string]NodeDefaults
	// Region is what the cloud's controller manager labels a Node with, or empty.
	Region string
	// Images has IDs that change when the group's name for its image comes to mean another.
	Images map[ImageKey]string
	// Subnets and SecurityGroups are what the group's selectors stand for, on a cloud that has those.
	Subnets        []v1alpha1.Subnet
	SecurityGroups []string
	// APIServer is the address that nodes join, if the cloud tells it.
	APIServer string
	// Warnings are problems that do not keep a machine from being created.
	Warnings error
}

// ImageKey says which machines an image is for. An empty field means all. Variant is that of their Offering.
type ImageKey struct{ Zone, Variant string }

// Commit records a create call that is about to be sent. providerState comes back in CreateRecord.
type Commit func(ctx context.Context, providerState string) error

// CreateResult is the cloud's answer to a create call.
type CreateResult struct {
	// Handle is the cloud's receipt, such as a task ID.
	Handle string
	// ProviderID is the one that the machine will have, if that is known already. Autoscalers wait for it.
	ProviderID string
	// ImageID is that of the image that the machine is created from, as GroupInfo.Images would have it, or empty.
	ImageID string
}

// Bootstrapper is a Cloud whose machines are created powered off, and take their boot data afterwards.
type Bootstrapper interface {
	// Boot takes the next step toward a running machine that has what render returns.
	// On a running machine it replaces only the user data.
	Boot(ctx context.Context, req CreateRequest, render Renderer) error
	// WipeUserData removes the user data and keeps the metadata.
	WipeUserData(ctx context.Context, owner Owner) error
}

// Renderer makes the boot data for a machine. macs has one item for each of CreateRequest.NICs.
type Renderer func(m *Machine, macs []string) (BootData, error)

// PowerAction is something that a PowerManager does to a machine.
type PowerAction string

// The power actions. Only ShutDown asks the guest.
const (
	PowerOn  PowerAction = "power on"
	PowerOff PowerAction = "power off"
	ShutDown PowerAction = "shut down"
	Reset    PowerAction = "reset"
)

// PowerManager is a Cloud that can start, stop and resize a machine.
type PowerManager interface {
	SetPower(ctx context.Context, m *Machine, action PowerAction) error
	// Resize takes the next step toward the size, the disk first, as far as Machine.Resizing allows.
	Resize(ctx context.Context, m *Machine, size v1alpha1.Size, flavor string) error
}

// Configurer is a Cloud with settings that are made on a machine that exists, and that disturb nothing.
type Configurer interface {
	// Configure takes the next step for a machine that is Unconfigured.
	Configure(ctx context.Context, m *Machine) error
}

// Adopter is a Cloud that can tag a machine which it did not create.
type Adopter interface {
	// Adopt tags an untagged machine in the group's placement, and does not disturb it.
	Adopt(ctx context.Context, req AdoptRequest) error
}

// AdoptRequest names a machine to adopt, by what its Node says.
type AdoptRequest struct {
	Owner       Owner
	InstanceUID string
	// SystemUUID counts only where ProviderID is empty.
	ProviderID, SystemUUID string
	// Name must be the machine's, unless it is empty.
	Name string
}

// GarbageCollector is a Cloud in which resources that were made for a machine can outlast it.
type GarbageCollector interface {
	// CollectGarbage takes the next step in removing Observation.OrphanedResources.
	CollectGarbage(ctx context.Context, owner Owner, record CreateRecord) error
}

// Spreader is a Cloud that lets the caller choose a machine's host.
type Spreader interface {
	// Hosts returns those that could take the machine, the best first. It fails if there is none.
	Hosts(ctx context.Context, req CreateRequest) ([]string, error)
}

// RuleKeeper is a Spreader that moves machines between hosts by itself, unless a rule forbids it.
type RuleKeeper interface {
	// UpdateRule takes the next step toward the rule, and reports whether none was needed.
	UpdateRule(ctx context.Context, rule SpreadRule) (done bool, err error)
}

// SpreadRule puts one machine into the rule of a spread group, or takes it out.
type SpreadRule struct {
	Owner Owner
	Group string
	// Leave takes the owner's machine out. Otherwise it is added, with those of Members that exist.
	Leave   bool
	Members []Owner
}
