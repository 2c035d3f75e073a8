package managednode

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/skew"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

func (p *pass) readVersions(ctx context.Context) error {
	if !p.o.NeedsVersions() {
		return nil
	}
	var (
		all    corev1.NodeList
		groups v1alpha1.NodeGroupList
	)
	planes, err := p.matching(ctx, byControlPlane, "true")
	if err == nil {
		err = p.listAll(ctx, &all, &groups)
	}
	wanted := map[string]string{}
	for i := range planes {
		for j := range groups.Items {
			if groups.Items[j].Name == planes[i].Spec.NodeGroup {
				wanted[planes[i].Status.NodeName] = spec.KubernetesVersion(&planes[i], &groups.Items[j])
			}
		}
	}
	server, unread := p.Bootstrap.ServerVersion()
	versions := skew.NewCluster(server, all.Items, wanted)
	versions.Problem = problem.Of(unread)
	p.record(func(o *lifecycle.Observation) { o.Versions = versions })
	return err
}
