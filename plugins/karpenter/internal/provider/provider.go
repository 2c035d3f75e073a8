// Package provider is Karpenter's cloud provider. A NodeClaim owns one ManagedNode, which has the claim's name.
package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
	"github.com/managednode/operator/plugins/karpenter/internal/catalog"
)

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=nodegroups,verbs=get;list;watch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes,verbs=get;list;watch;create;delete

// GroupChanged is why a node drifts when its machine is no longer as its group asks.
const GroupChanged cloudprovider.DriftReason = "NodeGroupChanged"

const (
	claimVersion = apis.Group + "/v1"
	claimKind    = "NodeClaim"
)

// Provider implements cloudprovider.CloudProvider.
type Provider struct {
	Client  client.Client
	Events  events.Recorder
	Catalog *catalog.Catalog
}

// Name implements cloudprovider.CloudProvider.
func (*Provider) Name() string { return "managednode" }

// GetSupportedNodeClasses implements cloudprovider.CloudProvider.
func (*Provider) GetSupportedNodeClasses() []status.Object { return []status.Object{&api.NodeGroup{}} }

// RepairPolicies has none: repair is a setting of the NodeGroup.
func (*Provider) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

// GetInstanceTypes implements cloudprovider.CloudProvider.
func (p *Provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	template := pool.Spec.Template.Spec
	group, err := p.group(ctx, template.NodeClassRef.Name)
	if err != nil {
		return nil, err
	}
	if group.LacksAllocatable() {
		return nil, fmt.Errorf("the operator has yet to publish the allocatable of NodeGroup %s; check that it runs, and is as new as this plugin", group.Name)
	}
	zones, err := p.nodeZones(ctx, group, pool)
	if err != nil {
		return nil, err
	}
	all := p.Catalog.InstanceTypes(group, pool, zones...)
	if len(all) == 0 && !ready(group) {
		// A group that was just applied again has no offerings yet. With an empty list, all the pool's nodes would drift.
		return nil, fmt.Errorf("NodeGroup %s is not ready", group.Name)
	}
	if err := checkTaints(group, template); err != nil {
		// Not an error, so that the pool's nodes can still be disrupted.
		p.warn(pool, "TaintMissing", err.Error())
		for _, it := range all {
			for _, o := range it.Offerings {
				o.Available = false
			}
		}
	} else if len(all) == 0 {
		p.warn(pool, "NoInstanceTypes", fmt.Sprintf("NodeGroup %s has no machine type or flavor within its limits. Add spec.machineTypes, or widen spec.limits", group.Name))
	}
	return all, nil
}

// nodeZones returns the zones of a pool's Nodes, if its group has none of its own.
func (p *Provider) nodeZones(ctx context.Context, group *api.NodeGroup, pool *karpv1.NodePool) ([]string, error) {
	if group.HasZones() {
		return nil, nil
	}
	var nodes corev1.NodeList
	err := p.Client.List(ctx, &nodes, client.MatchingLabels{karpv1.NodePoolLabelKey: pool.Name}, client.UnsafeDisableDeepCopy)
	zones := sets.New[string]()
	for i := range nodes.Items {
		zones.Insert(nodes.Items[i].Labels[corev1.LabelTopologyZone])
	}
	return sets.List(zones.Delete("")), err
}

// checkTaints refuses a taint that Karpenter does not know of. It would launch node after node for a pod that none can take.
func checkTaints(group *api.NodeGroup, template karpv1.NodeClaimTemplateSpec) error {
	for _, list := range []struct {
		field string
		has   []api.Taint
		known []corev1.Taint
	}{
		{"taints", group.Spec.Taints, template.Taints},
		{"startupTaints", group.Spec.StartupTaints, slices.Concat(template.StartupTaints, template.Taints)},
	} {
		for _, t := range list.has {
			same := func(k corev1.Taint) bool { return k.Key == t.Key && k.Value == t.Value && string(k.Effect) == t.Effect }
			passes := list.field == "startupTaints" && scheduling.IsKnownEphemeralTaint(&corev1.Taint{Key: t.Key, Effect: corev1.TaintEffect(t.Effect)})
			if t.Effect != string(corev1.TaintEffectPreferNoSchedule) && !passes && !slices.ContainsFunc(list.known, same) {
				return fmt.Errorf("NodeGroup %s gives its nodes the taint %s=%s:%s; add it to spec.template.spec.%s", group.Name, t.Key, t.Value, t.Effect, list.field)
			}
		}
	}
	return nil
}

// Delete implements cloudprovider.CloudProvider. The operator removes a ManagedNode's finalizer only when its machine is gone.
func (p *Provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	mn, err := p.owned(ctx, claim)
	if err != nil || mn.DeletionTimestamp != nil {
		return err
	}
	return client.IgnoreNotFound(p.Client.Delete(ctx, mn, client.Preconditions{UID: &mn.UID, ResourceVersion: &mn.ResourceVersion}))
}

// IsDrifted implements cloudprovider.CloudProvider.
func (p *Provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	mn, err := p.owned(ctx, claim)
	if err != nil || mn.Drift() == "" {
		return "", err
	}
	return GroupChanged, nil
}

// List implements cloudprovider.CloudProvider. Karpenter removes a claim that is not listed once its Node is not Ready.
// That is right for a lost machine, which would otherwise use up its pool's disruption budget forever.
func (p *Provider) List(ctx context.Context) ([]*karpv1.NodeClaim, error) {
	return p.claims(ctx, func(mn *api.ManagedNode) bool { return !mn.MachineLost() || mn.Protected() })
}

// Get implements cloudprovider.CloudProvider.
func (p *Provider) Get(ctx context.Context, providerID string) (*karpv1.NodeClaim, error) {
	claims, err := p.claims(ctx, func(mn *api.ManagedNode) bool { return mn.ID() == providerID })
	if err != nil {
		return nil, err
	} else if len(claims) == 0 {
		return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("no ManagedNode of a NodeClaim has the ID %s", providerID))
	}
	return claims[0], nil
}

func (p *Provider) claims(ctx context.Context, wanted func(*api.ManagedNode) bool) (claims []*karpv1.NodeClaim, err error) {
	var list api.ManagedNodeList
	if err := p.Client.List(ctx, &list); err != nil {
		return nil, err
	}
	for i := range list.Items {
		if mn := &list.Items[i]; claimOf(mn) != nil && mn.ID() != "" && wanted(mn) {
			claims = append(claims, asClaim(mn))
		}
	}
	return claims, nil
}

func asClaim(mn *api.ManagedNode) *karpv1.NodeClaim {
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: mn.Name, Labels: mn.Labels, CreationTimestamp: mn.CreationTimestamp, DeletionTimestamp: mn.DeletionTimestamp},
		Status:     karpv1.NodeClaimStatus{ProviderID: mn.ID()},
	}
}

// claimOf returns nil for a ManagedNode that a user wrote, even if it is a copy of one of ours.
func claimOf(mn *api.ManagedNode) *metav1.OwnerReference {
	if ref := metav1.GetControllerOf(mn); ref != nil && ref.APIVersion == claimVersion && ref.Kind == claimKind && ref.Name == mn.Name {
		return ref
	}
	return nil
}

func owns(claim *karpv1.NodeClaim, mn *api.ManagedNode) bool {
	ref := claimOf(mn)
	return ref != nil && ref.UID == claim.UID
}

// owned returns the claim's ManagedNode, or a NodeClaimNotFoundError.
func (p *Provider) owned(ctx context.Context, claim *karpv1.NodeClaim) (*api.ManagedNode, error) {
	mn := &api.ManagedNode{}
	err := p.Client.Get(ctx, client.ObjectKey{Name: claim.Name}, mn)
	if apierrors.IsNotFound(err) || err == nil && !owns(claim, mn) {
		return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("NodeClaim %s owns no ManagedNode", claim.Name))
	}
	if mn.DecodeError != "" {
		return nil, fmt.Errorf("decoding ManagedNode %s: %s", mn.Name, mn.DecodeError)
	}
	return mn, err
}

func (p *Provider) group(ctx context.Context, name string) (*api.NodeGroup, error) {
	group := &api.NodeGroup{}
	if err := p.Client.Get(ctx, client.ObjectKey{Name: name}, group); err != nil {
		return nil, fmt.Errorf("reading NodeGroup %s: %w", name, err)
	}
	if group.DecodeError != "" {
		// It would seem to have no instance types, and all its nodes would drift.
		return nil, fmt.Errorf("decoding NodeGroup %s: %s", name, group.DecodeError)
	}
	return group, nil
}

func ready(group *api.NodeGroup) bool {
	return group.DeletionTimestamp == nil && group.StatusConditions().IsTrue(status.ConditionReady)
}

func (p *Provider) warn(about client.Object, reason, message string) {
	p.Events.Publish(events.Event{
		InvolvedObject: about, Type: corev1.EventTypeWarning, Reason: reason, Message: message, DedupeValues: []string{string(about.GetUID()), message},
	})
}
