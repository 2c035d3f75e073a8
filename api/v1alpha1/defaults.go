package v1alpha1

import "time"

// The defaults of a group's timeouts and rollout. A drain has no limit.
const (
	DefaultJoinTimeout         = 30 * time.Minute
	DefaultVolumeDetachTimeout = 5 * time.Minute
	DefaultShutdownTimeout     = time.Minute
	DefaultMinReady            = time.Minute
)

// Or returns the duration, or fallback if it is not set.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration.Duration
}
