//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/guest"
)

// With both of the user's control-plane nodes, etcd has four members and can spare only one.
const serverSlots = 2

var seedMembers = []string{"seed-1", "seed-2"}

// startPlane starts a real etcd for the control-plane nodes of group.
func startPlane(ctx context.Context, t *testing.T, k8s client.Client, fleet *guest.Fleet, group *v1alpha1.NodeGroup) *controlplane.Plane {
	plane := must(controlplane.Start(ctx, k8s, controlplane.Options{Seeds: len(seedMembers)}))(t)
	t.Cleanup(func() {
		fleet.Stop()
		check(t, plane.Stop())
	})
	fleet.SetControlPlane(plane)
	group.Spec.ControlPlane = &v1alpha1.ControlPlane{Secret: "control-plane"}
	check(t, k8s.Create(ctx, plane.Secret(sandbox.Namespace, string(group.Spec.ControlPlane.Secret))))
	for _, name := range seedMembers {
		planted := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: "true"}}}`, plantedLabel))
		check(t, k8s.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, planted))
	}
	return plane
}

// strayMembers compares etcd's members with the control-plane nodes that are wanted.
func strayMembers(wanted map[string]v1alpha1.ManagedNodeSpec, members []controlplane.Member) []violation {
	want, has := slices.Clone(seedMembers), []string{}
	for name, spec := range wanted {
		if spec.ControlPlane {
			want = append(want, name)
		}
	}
	for _, m := range members {
		if m.Learner {
			m.Name += " (learner)"
		}
		has = append(has, m.Name)
	}
	slices.Sort(want)
	if slices.Sort(has); !slices.Equal(has, want) {
		return []violation{{membersMatch, fmt.Sprintf("etcd has the members %q, and not %q", has, want)}}
	}
	return nil
}

func TestRuleOnMembers(t *testing.T) {
	wanted := map[string]v1alpha1.ManagedNodeSpec{"server": {ControlPlane: true}, "worker": {}}
	members := []controlplane.Member{{Name: "server"}, {Name: "seed-1"}, {Name: "seed-2"}}
	expect(t, strayMembers(wanted, members), membersMatch, "")
	expect(t, strayMembers(nil, members), membersMatch, "server")
	members[0].Learner = true
	expect(t, strayMembers(wanted, members), membersMatch, "learner")
}
