package openstack_test

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	"github.com/managednode/operator/providers/openstack"
	"github.com/managednode/operator/test/sandbox/iaas"
	fake "github.com/managednode/operator/test/sandbox/openstack"
)

const interval, timeout = 5 * time.Millisecond, 10 * time.Second

func startFake(t *testing.T) *fake.Server {
	t.Helper()
	server, err := fake.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func secretsOf(server *fake.Server) map[string]providers.Secret {
	return map[string]providers.Secret{"openstack": server.Secrets()["openstack"]}
}

func TestConformance(t *testing.T) {
	for name, quirks := range map[string]fake.Quirks{"root volumes": {}, "local disks, floating IPs and all quirks": fake.Contrary()} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, func(t *testing.T) conformance.Subject {
				t.Helper()
				server := startFake(t)
				server.SetQuirks(quirks)
				server.SetBuildTime(50 * time.Millisecond)
				server.SetActionTime(15 * time.Millisecond)
				spec := server.Provider()
				if quirks.SoftDelete {
					spec.OpenStack.BootFromVolume, spec.OpenStack.FloatingIPNetwork = false, fake.External
				}
				return conformance.Subject{
					Factory: openstack.Factory, Options: providers.Options{PollInterval: interval}, Spec: spec, Secrets: secretsOf(server),
					Size: v1alpha1.Size{VCPUs: 3, MemorySizeInMb: 4096, DiskSizeInMb: 51200}, Network: iaas.Network,
					LoseReply: server.LoseReply, Leftovers: server.Leftovers, Timeout: timeout,
				}
			})
		})
	}
}
