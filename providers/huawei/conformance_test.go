package huawei_test

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	"github.com/managednode/operator/providers/huawei"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestConformance(t *testing.T) {
	factory := huawei.Factory
	factory.New = func(o providers.Options) providers.Provider { return huawei.New(o).DialWith(dialLoopback) }
	for name, quirks := range map[string]fake.Quirks{
		"with no quirk": {},
		"with every quirk": {
			RefusesDuplicateNames: true, SuffixesNames: true, KeepsLabels: true, OmitsUID: true, ListDelay: 200 * time.Millisecond,
			SellsOutLate: true, ForgetsJobs: true, ShowsErrorAsDeleting: true, RefusesDeleteWhileInstalling: true,
			RefusesRepeatedDelete: true, ListsUnknownClusters: true, RefusesSlashInTags: true, CamelCaseErrors: true,
		},
		"with a node that can be read before it is listed": {ListDelay: 200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, func(t *testing.T) conformance.Subject {
				t.Helper()
				server := startFake(t)
				server.SetQuirks(quirks)
				server.SetBuildTime(100 * time.Millisecond)
				server.SetDeleteTime(100 * time.Millisecond)
				return conformance.Subject{
					Factory:   factory,
					Options:   providers.Options{PollInterval: interval},
					Spec:      server.Provider(),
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
