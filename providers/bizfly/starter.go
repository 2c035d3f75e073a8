package bizfly

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/topology"
)

var starter = providers.Starter{
	Secret:  "applicationCredentialID: CHANGEME\napplicationCredentialSecret: CHANGEME",
	Network: "a VPC, by name or ID",
	Settings: func(nodes []corev1.Node) string {
		return fmt.Sprintf(`region: %q # HaNoi or HoChiMinh
zones: %s # such as HN1 and HN2
imageID: CHANGEME # an image that has cloud-init, a container runtime and the kubelet
# On BKE, set bke and kubernetesVersion here, and remove imageID and bootstrap.`, cmp.Or(topology.Region(nodes), "CHANGEME"), topology.Zones(nodes))
	},
}
