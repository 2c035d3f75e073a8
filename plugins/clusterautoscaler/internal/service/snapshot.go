package service

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/instance"
)

// reuseFor avoids one list call per Node. The autoscaler looks up every Node in every loop.
const reuseFor = 2 * time.Second

// snapshot is one read of the autoscaled groups. It is never changed.
type snapshot struct {
	at     time.Time
	groups []*group
}

// group is a NodeGroup with the plugin's own ManagedNodes. A user's are in no snapshot, so no call can reach them.
type group struct {
	*v1alpha1.NodeGroup
	nodes []*v1alpha1.ManagedNode
	byID  map[string]*v1alpha1.ManagedNode
}

// read asks the API server.
func (s *Service) read(ctx context.Context) (*snapshot, error) {
	var (
		groups v1alpha1.NodeGroupList
		nodes  v1alpha1.ManagedNodeList
		v      = &snapshot{at: time.Now()}
	)
	if err := s.client.List(ctx, &groups); err != nil {
		return nil, status.Errorf(codes.Unavailable, "listing NodeGroups: %v", err)
	}
	if err := s.client.List(ctx, &nodes, client.HasLabels{v1alpha1.ClusterAutoscalerLabel}); err != nil {
		return nil, status.Errorf(codes.Unavailable, "listing ManagedNodes: %v", err)
	}
	byName := map[string]*group{}
	for i := range groups.Items {
		// The autoscaler leaves the Nodes of an unlisted group alone. It would shrink one whose sizes are misread as zero.
		if item := &groups.Items[i]; item.Spec.Autoscaling != nil && item.DecodeError == "" {
			byName[item.Name] = &group{NodeGroup: item, byID: map[string]*v1alpha1.ManagedNode{}}
			v.groups = append(v.groups, byName[item.Name])
		}
	}
	for i := range nodes.Items {
		mn := &nodes.Items[i]
		if g := byName[mn.Spec.NodeGroup]; g != nil && instance.Ours(mn) {
			g.nodes = append(g.nodes, mn)
			for _, id := range instance.IDs(mn) {
				g.byID[id] = mn
			}
		}
	}
	s.last.Store(v)
	return v, nil
}

// recent may return the last snapshot. No call that reports or changes a size uses it.
func (s *Service) recent(ctx context.Context) (*snapshot, error) {
	if v := s.last.Load(); v != nil && time.Since(v.at) < reuseFor {
		return v, nil
	}
	return s.read(ctx)
}

// findGroup returns a group of the snapshot that load returns, which is read or recent.
func findGroup(ctx context.Context, load func(context.Context) (*snapshot, error), name string) (*group, error) {
	v, err := load(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range v.groups {
		if g.Name == name {
			return g, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "there is no valid NodeGroup %q with spec.autoscaling", name)
}
