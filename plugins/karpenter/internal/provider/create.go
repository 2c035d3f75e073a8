package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
	"github.com/managednode/operator/plugins/karpenter/internal/catalog"
)

// LaunchTimeout is twice Karpenter's own, since Bizfly returns a server's ID only once it is built.
const LaunchTimeout = 10 * time.Minute

const (
	// delayTimeout is short, since all of Karpenter waits for a claim that has no ID.
	delayTimeout = time.Minute
	// headStart lets us give up before Karpenter does, which would neither say why nor avoid the cause.
	headStart = 2 * time.Minute
	// idWait bounds one call, during which Karpenter cannot delete the claim or time it out.
	idWait = 20 * time.Second
	// idPoll reads the cache.
	idPoll = 100 * time.Millisecond
)

// Create implements cloudprovider.CloudProvider. Karpenter reads the provider ID only once, so
// this fails, to be called again, until that is known. If the claim is deleted, its ManagedNode is garbage collected.
func (p *Provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	group, err := p.group(ctx, claim.Spec.NodeClassRef.Name)
	if apierrors.IsNotFound(err) {
		return nil, cloudprovider.NewNodeClassNotReadyError(err)
	} else if err != nil {
		return nil, err
	}
	pool, err := p.poolOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if _, err = p.owned(ctx, claim); cloudprovider.IsNodeClaimNotFoundError(err) {
		err = p.createManagedNode(ctx, group, pool, claim)
	}
	if err != nil {
		return nil, err
	}

	mn := &api.ManagedNode{}
	err = wait.PollUntilContextTimeout(ctx, idPoll, idWait, true, func(ctx context.Context) (bool, error) {
		if err := p.Client.Get(ctx, client.ObjectKey{Name: claim.Name}, mn); err != nil {
			return false, client.IgnoreNotFound(err)
		}
		return !owns(claim, mn) || mn.DeletionTimestamp != nil || mn.ID() != "" || p.shouldGiveUp(claim, mn), nil
	})
	switch progress := mn.Progress(); {
	case wait.Interrupted(err):
		return nil, cloudprovider.NewCreateError(errors.New("the machine has no ID yet"), progress.Reason, progress.Message)
	case err != nil:
		return nil, err
	case !owns(claim, mn) || mn.DeletionTimestamp != nil:
		return nil, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("ManagedNode %s belongs to another owner, or is being deleted", mn.Name))
	case p.shouldGiveUp(claim, mn):
		return nil, cloudprovider.NewInsufficientCapacityError(p.failed(ctx, group, claim, mn))
	}

	for _, it := range p.Catalog.InstanceTypes(group, pool) {
		if it.Name == mn.Spec.MachineType {
			launched := asClaim(mn)
			launched.Status.Capacity, launched.Status.Allocatable = it.Capacity, it.Allocatable()
			return launched, nil
		}
	}
	return nil, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("NodeGroup %s no longer offers %s", group.Name, mn.Spec.MachineType))
}

func (p *Provider) shouldGiveUp(claim *karpv1.NodeClaim, mn *api.ManagedNode) bool {
	return mn.Stalled() || mn.ID() == "" && (p.age(claim) > LaunchTimeout-headStart || mn.Delayed() && p.age(claim) > delayTimeout)
}

// poolOf returns the claim's NodePool. For a claim that has none, it makes one of the claim's own requirements.
func (p *Provider) poolOf(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodePool, error) {
	pool := &karpv1.NodePool{}
	if name := claim.Labels[karpv1.NodePoolLabelKey]; name != "" {
		if err := p.Client.Get(ctx, client.ObjectKey{Name: name}, pool); !apierrors.IsNotFound(err) {
			return pool, err
		}
	}
	pool.Spec.Template.Spec.Requirements = claim.Spec.Requirements
	return pool, nil
}

func (p *Provider) createManagedNode(ctx context.Context, group *api.NodeGroup, pool *karpv1.NodePool, claim *karpv1.NodeClaim) error {
	if !ready(group) {
		return cloudprovider.NewNodeClassNotReadyError(fmt.Errorf("NodeGroup %s is not ready", group.Name))
	}
	choice, found := p.Catalog.Choose(group, pool, claim)
	if !found {
		return cloudprovider.NewInsufficientCapacityError(fmt.Errorf("NodeGroup %s has no available offering that fits this NodeClaim", group.Name))
	}
	mn := &api.ManagedNode{
		ObjectMeta: metav1.ObjectMeta{
			Name: claim.Name, Labels: choice.Labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: claimVersion, Kind: claimKind, Name: claim.Name, UID: claim.UID, Controller: new(true)}},
		},
		Spec: choice.Spec,
	}
	// Karpenter replaces what has drifted, within its budgets.
	mn.Spec.UpdatePolicy = api.UpdatePolicyManual
	if group.TakesStartupTaints() {
		mn.Spec.StartupTaints = []api.Taint{{Key: karpv1.UnregisteredNoExecuteTaint.Key, Effect: string(karpv1.UnregisteredNoExecuteTaint.Effect)}}
	}
	if name := claim.Labels[karpv1.NodePoolLabelKey]; name != "" {
		mn.Labels[karpv1.NodePoolLabelKey] = name
	}
	return client.IgnoreAlreadyExists(p.Client.Create(ctx, mn))
}

// failed keeps Karpenter from trying the same offering again, and tells the NodePool, which outlives the claim.
func (p *Provider) failed(ctx context.Context, group *api.NodeGroup, claim *karpv1.NodeClaim, mn *api.ManagedNode) error {
	progress, pool := mn.Progress(), &karpv1.NodePool{}
	if id := claim.Status.ProviderID; id != "" && id != mn.ID() && !mn.Stalled() {
		progress.Reason, progress.Message = catalog.ReasonCreateFailed, "The cloud accepted the create call but did not create the machine"
	}
	p.Catalog.Avoid(group, mn, progress.Reason)
	err := fmt.Errorf("ManagedNode %s (%s) failed to launch after %s. %s: %s", mn.Name, mn.Spec.MachineType, p.age(claim).Round(time.Second), progress.Reason, progress.Message)
	if p.Client.Get(ctx, client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}, pool) == nil {
		p.warn(pool, "LaunchFailed", err.Error())
	}
	return err
}

func (p *Provider) age(claim *karpv1.NodeClaim) time.Duration {
	return p.Catalog.Clock.Since(claim.CreationTimestamp.Time)
}
