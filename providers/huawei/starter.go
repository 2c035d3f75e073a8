package huawei

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/topology"
)

var starter = providers.Starter{
	Secret:  "accessKey: CHANGEME\nsecretKey: CHANGEME",
	Network: "a subnet of the cluster's VPC, by name or ID",
	Settings: func(nodes []corev1.Node) string {
		return fmt.Sprintf(`region: %q # such as ap-southeast-3
# projectID: needed only for a project that is not named after the region
clusterID: CHANGEME # from the cluster's overview in the CCE console
zones: %s
os: Huawei Cloud EulerOS 2.0
keyPair: CHANGEME # CCE needs a login for each node`, cmp.Or(topology.Region(nodes), "CHANGEME"), topology.Zones(nodes))
	},
}
