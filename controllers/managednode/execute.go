package managednode

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// actions has the function that executes each action.
var actions = map[lifecycle.Action]func(*pass, context.Context) error{
	lifecycle.AllocateAddresses: claimsAddresses((*pass).allocateAddresses),
	lifecycle.CreateMachine:     claimsAddresses((*pass).create),
	lifecycle.AdoptMachine:      (*pass).adopt,
	lifecycle.BindMachine:       (*pass).bind,
	lifecycle.BootMachine:       claimsAddresses((*pass).boot),
	lifecycle.ConfigureMachine:  (*pass).configure,
	lifecycle.RenewToken:        (*pass).renewToken,

	lifecycle.ClaimDisks:       claimsAddresses((*pass).claimDisks),
	lifecycle.CreateDisk:       onDisk((*pass).createDisk),
	lifecycle.GrowDisk:         onDisk((*pass).growDisk),
	lifecycle.AttachDisk:       onDisk((*pass).attachDisk),
	lifecycle.DetachDisk:       onDisk((*pass).detachDisk),
	lifecycle.DeleteDisk:       onDisk((*pass).deleteDisk),
	lifecycle.DiscardDisk:      onDisk((*pass).discardDisk),
	lifecycle.ReleaseDisk:      (*pass).releaseDisk,
	lifecycle.UpdateSpreadRule: (*pass).updateSpreadRule,

	lifecycle.SyncNode:            (*pass).syncNode,
	lifecycle.RevokeToken:         (*pass).revokeToken,
	lifecycle.WipeUserData:        (*pass).wipeUserData,
	lifecycle.ApproveCertificates: (*pass).approveCertificates,

	lifecycle.BeginOperation:    claimsAddresses((*pass).beginOperation),
	lifecycle.FailOperation:     (*pass).failOperation,
	lifecycle.EndOperation:      (*pass).endOperation,
	lifecycle.CancelOperation:   (*pass).cancelOperation,
	lifecycle.RemoveForceDelete: (*pass).removeForceDelete,
	lifecycle.ResizeMachine:     (*pass).resize,
	lifecycle.PowerOffMachine:   setPower(providers.PowerOff),
	lifecycle.PowerOnMachine:    (*pass).powerOn,
	lifecycle.RestartMachine:    (*pass).restart,
	lifecycle.StartTask:         (*pass).startTask,
	lifecycle.MarkOff:           recording((*lifecycle.Observation).RecordOff),
	lifecycle.MarkResumed:       recording((*lifecycle.Observation).RecordResumed),

	lifecycle.TakeTurn:         (*pass).takeTurn,
	lifecycle.CordonNode:       (*pass).cordon,
	lifecycle.EvictPods:        (*pass).evictPods,
	lifecycle.DeletePods:       (*pass).deletePods,
	lifecycle.EvictOperator:    (*pass).evictOperator,
	lifecycle.AwaitVolumes:     recording((*lifecycle.Observation).RecordDrained),
	lifecycle.RemoveEtcdMember: irrevocable((*pass).removeEtcdMember),
	lifecycle.ShutDownMachine:  irrevocable((*pass).shutDown),
	lifecycle.DestroyMachine:   irrevocable((*pass).destroy),

	lifecycle.DiscardMachine:    (*pass).discard,
	lifecycle.DestroyDuplicate:  (*pass).destroyDuplicate,
	lifecycle.SwitchToDuplicate: (*pass).switchToDuplicate,
	lifecycle.CollectGarbage:    (*pass).collectGarbage,
	lifecycle.RemoveStaleNode:   (*pass).removeNode,
	lifecycle.RetireMachine:     (*pass).retire,
	lifecycle.CleanUp:           (*pass).cleanUp,
	lifecycle.ClaimOwnerName:    (*pass).claimOwnerName,
	lifecycle.HandOver:          (*pass).handOver,
	lifecycle.Withdraw:          (*pass).withdraw,
	lifecycle.Release:           (*pass).release,
}

// recording makes an action that only records something in status.
func recording(record func(*lifecycle.Observation) *lifecycle.Observation) func(*pass, context.Context) error {
	return func(p *pass, _ context.Context) error {
		p.o = record(p.o)
		return nil
	}
}

// claimsAddresses makes an action that allocates addresses, or checks them.
func claimsAddresses(action func(*pass, context.Context) error) func(*pass, context.Context) error {
	return func(p *pass, ctx context.Context) error {
		if err := p.identifyNetworks(ctx); err != nil {
			return err
		}
		return action(p, ctx)
	}
}

// execute runs the decision's action. A failure becomes part of the decision, so that status
// reports it. Only a lost race, which is not worth reporting, is returned as an error.
func (p *pass) execute(ctx context.Context) error {
	action, failures := p.d.Action, p.memory.failedPasses+1
	log.FromContext(ctx).V(1).Info("Decided", "state", p.d.State, "action", action)
	last, cleansUp := p.backoff(), p.d.State == lifecycle.StateCreateFailed
	backingOff := last != nil && action.CallsCloud() && p.o.Now.Before(last.until)
	if backingOff && (!cleansUp || last.ofCleanUp) {
		p.d = p.d.Failed(p.o, last.problem, last.until.Sub(p.o.Now))
		return nil
	}
	if p.o.CloudProblem != nil && p.cloud != nil {
		p.d = p.d.Within(p.o.CloudProblem.Backoff(failures))
	}
	if action == lifecycle.NoAction {
		return nil
	}
	err := actions[action](p, ctx)
	switch failure := problem.Of(err); {
	case backingOff && (failure == nil || failure.Queued()):
		p.d = p.d.Failed(p.o, last.problem, min(lifecycle.Recheck, last.until.Sub(p.o.Now)))
	case failure == nil, apierrors.IsConflict(err):
		return err
	case failure.Queued() || !action.CallsCloud() || causedByPeer(failure):
		p.d = p.d.Failed(p.o, failure, wait.Jitter(failure.Backoff(failures), 0.5))
	default:
		p.d = p.d.Failed(p.o, failure, p.backOff(failure))
		p.memory.backoff.ofCleanUp = cleansUp
	}
	return nil
}

// causedByPeer reports whether the problem ends when another ManagedNode changes. That wakes us, so it needs no back-off.
func causedByPeer(p *problem.Problem) bool {
	return !p.FromCloud() && slices.Contains([]string{
		v1alpha1.ReasonNameConflict, v1alpha1.ReasonAddressConflict, v1alpha1.ReasonLimitReached, v1alpha1.ReasonWaitingForTurn, v1alpha1.ReasonUpdatesHalted,
		v1alpha1.ReasonSpreadNotMet,
	}, p.Reason)
}
