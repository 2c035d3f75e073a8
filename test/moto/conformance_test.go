//go:build moto

package moto

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/aws"
	"github.com/managednode/operator/providers/conformance"
)

func TestConformance(t *testing.T) {
	factory := aws.Factory
	factory.Describe = func(spec v1alpha1.Provider) (providers.Description, bool) {
		d, ok := aws.Factory.Describe(spec)
		if ok {
			d.Unsupported[providers.Spread] = "moto has no placement groups"
		}
		return d, ok
	}
	conformance.Run(t, func(*testing.T) conformance.Subject {
		return conformance.Subject{
			Factory: factory, Options: providers.Options{PollInterval: 100 * time.Millisecond}, Spec: settings(), Secrets: map[string]providers.Secret{"aws": secret},
			Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: 20480}, Network: "tier=nodes", Leftovers: leftovers, Timeout: 30 * time.Second,
		}
	})
}
