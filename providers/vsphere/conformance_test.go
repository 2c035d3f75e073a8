package vsphere_test

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	"github.com/managednode/operator/providers/vsphere"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Subject {
		t.Helper()
		vc, err := vcenter.Start(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(vc.Close)
		vc.SetCloneTime(300 * time.Millisecond)
		return conformance.Subject{
			Factory:   vsphere.Factory,
			Spec:      v1alpha1.Provider{VSphere: vc.Spec()},
			Secrets:   map[string]providers.Secret{"vsphere": {"username": []byte(vcenter.Username), "password": []byte(vcenter.Password)}},
			Size:      v1alpha1.Size{VCPUs: 3, MemorySizeInMb: 4096, DiskSizeInMb: 20480},
			Network:   vcenter.DistributedNetwork,
			LoseReply: func() { vc.LoseReply(vcenter.Clone) },
			Leftovers: func() (names []string) {
				for _, vm := range vc.VMs() {
					names = append(names, vm.Name)
				}
				for _, disk := range vc.DataDisks() {
					names = append(names, disk.Name)
				}
				return names
			},
			Timeout: 20 * time.Second,
		}
	})
}
