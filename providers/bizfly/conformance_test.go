package bizfly_test

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/bizfly"
	"github.com/managednode/operator/providers/conformance"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestConformance(t *testing.T) {
	for cluster, spec := range map[string]func(*fake.Server) v1alpha1.Provider{
		"own cluster": (*fake.Server).Provider, "BKE": (*fake.Server).BKEProvider,
	} {
		for name, quirks := range quirkSets {
			t.Run(cluster+" "+name, func(t *testing.T) {
				conformance.Run(t, func(t *testing.T) conformance.Subject {
					t.Helper()
					server := startFake(t)
					server.SetQuirks(quirks)
					server.SetBuildTime(100 * time.Millisecond)
					return conformance.Subject{
						Factory:   bizfly.Factory,
						Options:   providers.Options{PollInterval: interval},
						Spec:      spec(server),
						Secrets:   secretsOf(server),
						Size:      v1alpha1.Size{VCPUs: 3, MemorySizeInMb: 4096, DiskSizeInMb: 51200},
						Network:   iaas.Network,
						LoseReply: server.LoseReply,
						Leftovers: server.Leftovers,
						Timeout:   timeout,
					}
				})
			})
		}
	}
}
