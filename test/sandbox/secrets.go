package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/openstack"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// SecretPattern matches a join token, a session of Bizfly's or vCenter's, what the sandbox's Secrets hold, and more.
func SecretPattern(more ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(slices.Concat([]string{
		`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`, `gAAAAA[A-Z2-7]{26}`, `vmware_soap_session=`,
		vcenter.Password, bizfly.Password, bizfly.ClusterToken, huawei.SecretKey, openstack.Secret, aws.SecretKey, controlplane.ServerToken, "PRIVATE KEY",
	}, more), "|"))
}
