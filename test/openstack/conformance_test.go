//go:build openstack

package openstack

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	provider "github.com/managednode/operator/providers/openstack"
)

func TestConformance(t *testing.T) {
	credential, _ := newCredential()
	onVolumes := settings()
	onVolumes.OpenStack.BootFromVolume, onVolumes.OpenStack.VolumeTypes, onVolumes.OpenStack.FloatingIPNetwork = true, []v1alpha1.Name{"slow", "fast"}, "public"
	for _, c := range []struct {
		name   string
		spec   v1alpha1.Provider
		secret providers.Secret
	}{
		{"local disks and a password", settings(), secretWith("username: operator, project_name: operator, user_domain_name: Default, password: " + password)},
		{"root volumes and floating IPs", onVolumes, credential},
	} {
		t.Run(c.name, func(t *testing.T) {
			conformance.Run(t, func(*testing.T) conformance.Subject {
				return conformance.Subject{
					Factory: provider.Factory, Options: providers.Options{PollInterval: 500 * time.Millisecond},
					Spec: c.spec, Secrets: map[string]providers.Secret{"openstack": c.secret},
					Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240}, Network: "lan",
					LoseReply: gateway.loseReply, Leftovers: leftovers, Timeout: timeout,
				}
			})
		})
	}
}
