package aws_test

import (
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/aws"
	"github.com/managednode/operator/providers/conformance"
	fake "github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func subject(server *fake.Server, spec v1alpha1.Provider) conformance.Subject {
	server.SetBuildTime(50 * time.Millisecond)
	server.SetActionTime(15 * time.Millisecond)
	return conformance.Subject{
		Factory: aws.Factory, Options: providers.Options{PollInterval: interval}, Spec: spec, Secrets: secretsOf(server),
		Size: v1alpha1.Size{VCPUs: 3, MemorySizeInMb: 4096, DiskSizeInMb: 51200}, Network: iaas.Network,
		LoseReply: server.LoseReply, Leftovers: server.Leftovers, Timeout: timeout,
	}
}

// The test of the IAM policy runs the suite for EKS.
func TestConformanceOnArmWithSmallPages(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Subject {
		t.Helper()
		server := startFake(t)
		server.SetQuirks(fake.Quirks{PageSize: 7})
		spec := server.SelfManagedProvider()
		spec.AWS.Architectures = []string{"arm64"}
		return subject(server, spec)
	})
}
