package v1alpha1

import "time"

// Defaults for a group's timeouts and rollout. A drain has no timeout by default.
const (
	DefaultJoinTimeout         = 30 * time.Minute
	DefaultVolumeDetachTimeout = 5 * time.Minute
	DefaultShutdownTimeout     = time.Minute
	DefaultRepairAfter         = 10 * time.Minute
	DefaultMinReady            = time.Minute
)

// DefaultAdapter is the virtual hardware of an interface that names none.
const DefaultAdapter = "vmxnet3"

// Or returns the duration, or fallback if it is not set.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration.Duration
}
