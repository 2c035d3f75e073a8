package spec

import (
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Group is a NodeGroup with all that its provider can say without reaching the cloud.
type Group struct {
	*v1alpha1.NodeGroup
	providers.Description
	// Credentials is status.guestCredentials, or a newer value if the Secrets have been read.
	Credentials string
	describe    providers.Describer
}

// NewGroup returns nil for nil. A group whose provider is unknown has an empty Description.
func NewGroup(group *v1alpha1.NodeGroup, describe providers.Describer) *Group {
	if group == nil {
		return nil
	}
	description, _ := describe(group.Spec.Provider)
	return &Group{NodeGroup: group, Description: description, Credentials: group.Status.GuestCredentials, describe: describe}
}

// Check refuses all that is wrong with the group whatever its nodes ask for.
func (g *Group) Check() error {
	_, windows := ParseWindows(g.NodeGroup)
	return providers.Combine(g.Invalid, checkGroupFeatures(g), CheckPools(g.NodeGroup), g.checkGuest(), g.checkUpgrade(), windows)
}

// timeouts are the defaults for a group that does not exist.
func (g *Group) timeouts() v1alpha1.Timeouts {
	if g == nil {
		return v1alpha1.Timeouts{}
	}
	return g.Spec.Timeouts
}

// JoinTimeout is how long a machine has to join. g may be nil.
func (g *Group) JoinTimeout() time.Duration { return g.timeouts().Join.Or(v1alpha1.DefaultJoinTimeout) }

// ShutdownTimeout is how long a guest has to shut down. g may be nil.
func (g *Group) ShutdownTimeout() time.Duration {
	return g.timeouts().Shutdown.Or(v1alpha1.DefaultShutdownTimeout)
}

// VolumeDetachTimeout is how long a drain waits for volumes. g may be nil.
func (g *Group) VolumeDetachTimeout() time.Duration {
	return g.timeouts().VolumeDetach.Or(v1alpha1.DefaultVolumeDetachTimeout)
}
