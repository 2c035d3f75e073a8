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

// Or returns the duration, or fallback if it is not set.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration.Duration
}
