package managednode

import (
	"context"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// action is something that changes the world.
type action string

const (
	none            action = ""
	createMachine   action = "create"
	bindMachine     action = "bind"
	bootMachine     action = "boot"
	renewToken      action = "renew token"
	revokeToken     action = "revoke token"
	wipeUserData    action = "wipe user data"
	syncNode        action = "sync node"
	approveRequests action = "approve certificates"
	cordonNode      action = "cordon"
	evictPods       action = "evict"
	deletePods      action = "delete pods"
	evictSelf       action = "evict the operator"
	awaitVolumes    action = "await volumes"
	takeTurn        action = "take the turn"
	removeMember    action = "remove the etcd member"
	shutDown        action = "shut down"
	destroy         action = "destroy"
	discard         action = "discard"
	destroyTwin     action = "destroy a twin"
	turnToTwin      action = "turn to a twin"
	sweep           action = "sweep"
	adoptMachine    action = "adopt"
	drawAddresses   action = "draw addresses"
	beginOperation  action = "begin an update"
	failOperation   action = "note a failed update"
	endOperation    action = "end an update"
	forgetOperation action = "forget an update"
	resizeMachine   action = "resize"
	powerOff        action = "power off"
	powerOn         action = "power on"
	noteResumed     action = "note the restart"
	restartMachine  action = "restart"
	retire          action = "retire"
	removeStaleNode action = "remove the stale Node"
	removeOverride  action = "remove the force-delete annotation"
	cleanUp         action = "clean up"
	letGo           action = "let go"
)

// changesCloud reports whether the action must respect the back-off of an earlier failure.
func (a action) changesCloud() bool {
	return slices.Contains([]action{
		createMachine, bootMachine, wipeUserData, shutDown, destroy, discard, destroyTwin, sweep,
		adoptMachine, beginOperation, resizeMachine, powerOff, powerOn, restartMachine,
	}, a)
}

// afterJoin are the steps that follow a join, in order. They claim nothing and destroy nothing, so they can share one look at the world.
var afterJoin = []action{syncNode, revokeToken, wipeUserData}

// successors may be taken in the same pass as a.
func (a action) successors() []action {
	if i := slices.Index(afterJoin, a); i >= 0 {
		return afterJoin[i+1:]
	}
	return nil
}

//nolint:gocyclo // One case for each action.
func (r *Reconciler) run(ctx context.Context, w *world, s step) (step, error) {
	switch s.action {
	case createMachine:
		return s, r.create(ctx, w)
	case bindMachine:
		return s, r.bind(ctx, w)
	case bootMachine:
		return s, r.boot(ctx, w)
	case renewToken:
		return s, r.Tokens.Renew(ctx, w.token, w.now)
	case revokeToken:
		return s, r.revoke(ctx, w)
	case wipeUserData:
		return s, w.booter().WipeUserData(ctx, w.owner)
	case syncNode:
		return s, r.register(ctx, w)
	case approveRequests:
		return s, r.approve(ctx, w)
	case cordonNode:
		return s, r.cordon(ctx, w)
	case evictPods:
		return r.evict(ctx, w, s, w.workload.Pods), nil
	case deletePods:
		return s, r.Drainer.Delete(ctx, w.workload.Pods...)
	case evictSelf:
		return r.evictSelf(ctx, w, s)
	case awaitVolumes:
		stamp(&w.mn.Status.Deletion.DrainedAt, w.now)
		return s, nil
	case takeTurn:
		return s, r.takeTurn(ctx, w)
	case removeMember:
		return s, r.irrevocably(ctx, w, r.removeMember)
	case shutDown:
		return s, r.irrevocably(ctx, w, r.shutDown)
	case destroy:
		return s, r.irrevocably(ctx, w, r.destroy)
	case discard:
		return s, r.discard(ctx, w)
	case destroyTwin:
		return s, w.cloud.Delete(ctx, w.idleTwin())
	case turnToTwin:
		return s, r.turnToTwin(ctx, w)
	case sweep:
		return s, r.sweep(ctx, w)
	case adoptMachine:
		return s, r.adopt(ctx, w)
	case drawAddresses:
		return s, r.draw(ctx, w)
	case beginOperation:
		return s, r.begin(ctx, w, s)
	case failOperation:
		w.operation().Failure = s.message
	case endOperation:
		return s, r.end(ctx, w, s)
	case forgetOperation:
		return s, r.settle(ctx, w, nil)
	case resizeMachine:
		return s, r.resize(ctx, w)
	case powerOff:
		return s, flip(ctx, w, providers.Switch.PowerOff)
	case powerOn:
		return s, flip(ctx, w, providers.Switch.PowerOn)
	case noteResumed:
		stamp(&w.operation().ResumedAt, w.now)
		w.mn.Status.Deletion = v1alpha1.DeletionRecord{}
		useOverride(w)
	case restartMachine:
		return s, r.restart(ctx, w)
	case removeStaleNode:
		return s, r.removeNode(ctx, w)
	case removeOverride:
		return s, r.removeOverride(ctx, w)
	case retire:
		return s, r.retire(ctx, w)
	case cleanUp:
		s.released = true
		return s, r.cleanUp(ctx, w)
	case letGo:
		s.released = true
		return s, r.letGo(ctx, w)
	}
	return s, nil
}
