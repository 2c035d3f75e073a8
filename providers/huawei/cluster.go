package huawei

import (
	"context"
	"net/http"
	"strings"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
)

// cluster is what we use of a CCE cluster.
type cluster struct {
	phase, flavor string
	vpc, subnet   string
	// turbo gives each pod an interface of the VPC, which not every flavor can.
	turbo bool
}

func (c *client) showCluster(ctx context.Context) (cluster, error) {
	reply, err := callCCE(ctx, c, (*cce.CceClient).ShowCluster, &model.ShowClusterRequest{ClusterId: c.cluster})
	if hasStatus(err, http.StatusNotFound) {
		return cluster{}, invalid(v1alpha1.ReasonInvalidPlacement, "clusterID",
			"project %s in %s has no cluster %s; check region, projectID, clusterID and endpoints.cce", c.project, c.region, c.cluster)
	}
	if err == nil && value(reply.Spec).HostNetwork == nil {
		err = errEmptyReply
	}
	if err != nil {
		return cluster{}, classify("read the CCE cluster", err)
	}
	return cluster{
		phase: value(value(reply.Status).Phase), flavor: value(reply.Spec.Flavor), vpc: reply.Spec.HostNetwork.Vpc, subnet: reply.Spec.HostNetwork.Subnet,
		turbo: value(reply.Spec.ContainerNetwork).Mode.Value() == "eni",
	}, nil
}

// nodeLimits are by the last part of a cluster's flavor, such as cce.s2.small.
var nodeLimits = map[string]int{"small": 50, "medium": 200, "large": 1000, "xlarge": 2000}

// checkNodeLimit checks that the cluster has room for one more node than the given number.
func (c cluster) checkNodeLimit(nodes int) error {
	if limit, known := nodeLimits[c.flavor[strings.LastIndex(c.flavor, ".")+1:]]; known && nodes >= limit {
		return quotaExceeded("the CCE cluster is limited to %d nodes, and has %d others; raise its scale, or delete a node", limit, nodes)
	}
	return nil
}
