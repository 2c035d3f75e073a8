//go:build chaos

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

// meanPause is the time between two edits for one cloud, on the fast clock.
const meanPause = 30 * time.Second

// user writes ManagedNodes. Only one goroutine may use it.
type user struct {
	k8s     client.Client
	rng     *rand.Rand
	clock   fastClock
	journal *journal
	monitor *monitor
	fleet   *guest.Fleet
	slots   []*slot
	// blocked ask for names that are taken, and are left alone until the end.
	blocked []*slot
}

// begin makes the slots, and asks for a node in two thirds of them.
func (u *user) begin(clouds []cloud) {
	for _, c := range clouds {
		for n := range slotsPerCloud {
			s := &slot{name: fmt.Sprint(c.name(), "-", n), cloud: c, number: n}
			if u.slots = append(u.slots, s); n < slotsPerCloud*2/3 {
				u.make(s, create)
			}
		}
		set := &slot{name: c.name() + "-set", cloud: c, isSet: true}
		u.slots = append(u.slots, set)
		u.make(set, create)
		for n := 0; n < serverSlots && c.group().Spec.ControlPlane != nil; n++ {
			server := &slot{name: fmt.Sprint(c.name(), "-server-", n), cloud: c, number: slotsPerCloud + 1 + n, isServer: true}
			u.slots = append(u.slots, server)
			u.make(server, create)
		}
		// CCE names its Nodes itself.
		if name, can := map[string]string{sandbox.VSphere: takenByVM, sandbox.Bizfly: takenByNode}[c.name()]; can {
			s := &slot{name: name, cloud: c}
			u.make(s, create)
			s.spec.Networks, u.blocked = s.static(staticFrom+slotsPerCloud), append(u.blocked, s)
		}
	}
}

func (u *user) make(s *slot, kind editKind) {
	s.change(u.rng, kind)
	u.journal.edits.add(string(kind), 1)
	u.journal.note("USER %s %s", kind, s)
}

// act makes the next edit. One creation in three is reverted before it can have ended.
func (u *user) act(ctx context.Context) {
	s := pick(u.rng, u.slots...)
	kind := s.nextEdit(u.rng)
	u.checkRename(s)
	switch kind {
	case rename:
		u.rename(ctx, s)
		u.wait(ctx, between(u.rng, 0, meanPause))
		return
	case attach:
		u.attach(ctx, s)
		return
	case crash:
		u.crash(ctx)
		return
	case rollOut:
		u.rollOut(ctx, s.cloud.group(), u.rng.IntN(lastPatch))
		return
	case reboot, replace:
		u.request(ctx, s, kind)
		return
	}
	u.make(s, kind)
	if (kind == create || kind == recreate) && u.rng.IntN(3) == 0 {
		u.wait(ctx, between(u.rng, 0, buildTime))
		u.make(s, pick(u.rng, remove, recreate))
	}
	u.wait(ctx, between(u.rng, 0, 2*meanPause*slotsPerCloud/time.Duration(len(u.slots))))
}

func (u *user) wait(ctx context.Context, d time.Duration) {
	u.apply(ctx)
	sleep(ctx, u.clock.real(d))
}

// attach is CSI's work. That attaches only to a node that takes pods, so to none that is on its way out.
func (u *user) attach(ctx context.Context, s *slot) {
	var mn v1alpha1.ManagedNode
	attacher, can := s.cloud.(volumeAttacher)
	if !can || s.dirty || u.k8s.Get(ctx, client.ObjectKey{Name: s.object()}, &mn) != nil || !atRest(&mn) {
		return
	}
	for _, m := range s.cloud.machines() {
		if m.owner != s.name {
			continue
		}
		volume, err := attacher.attachVolume(ctx, m.id)
		u.journal.note("USER %s %s: %s, error: %v", attach, s.name, volume.name, err)
		if err == nil {
			u.monitor.guard(volume)
		}
	}
}

// request does what the plugin's commands of these names do.
func (u *user) request(ctx context.Context, s *slot, kind editKind) {
	var (
		mn   v1alpha1.ManagedNode
		node corev1.Node
	)
	if u.k8s.Get(ctx, client.ObjectKey{Name: s.object()}, &mn) != nil || mn.Status.Machine == nil {
		return
	}
	before := mn.DeepCopy()
	if kind == replace {
		metav1.SetMetaDataAnnotation(&mn.ObjectMeta, v1alpha1.ReplaceAnnotation, mn.Status.Machine.InstanceUID)
	} else if keepsDisks(s.name) && u.k8s.Get(ctx, client.ObjectKey{Name: s.name}, &node) == nil {
		metav1.SetMetaDataAnnotation(&mn.ObjectMeta, v1alpha1.RebootAnnotation, node.Status.NodeInfo.BootID)
	}
	u.journal.note("USER %s %s, error: %v", kind, s.name, u.k8s.Patch(ctx, &mn, client.MergeFrom(before)))
}

func (u *user) all() []*slot { return append(u.slots[:len(u.slots):len(u.slots)], u.blocked...) }

// apply tells the cluster what it has not heard yet, as far as it can be told now.
func (u *user) apply(ctx context.Context) {
	for _, s := range u.all() {
		if !s.dirty {
			continue
		}
		if err := u.applyOne(ctx, s); apierrors.IsInvalid(err) {
			u.journal.violate(violation{harness, err.Error()})
		} else if err != nil && !apierrors.IsConflict(err) {
			u.journal.note("USER will try %s again: %v", s.name, err)
		}
	}
}

func (u *user) applyOne(ctx context.Context, s *slot) error {
	obj, setSpec := s.manifest()
	if s.mustDelete {
		if err := u.k8s.Delete(ctx, obj); client.IgnoreNotFound(err) != nil {
			return err
		}
		s.mustDelete = false
	}
	if s.spec == nil {
		s.dirty = false
		return nil
	}
	err := u.k8s.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	switch setSpec(); {
	case apierrors.IsNotFound(err):
		err = u.k8s.Create(ctx, obj)
	case err != nil || obj.GetDeletionTimestamp() != nil:
		return err
	default:
		err = u.k8s.Update(ctx, obj)
	}
	s.dirty = err != nil
	return err
}

func (u *user) wanted() map[string]v1alpha1.ManagedNodeSpec {
	wanted := map[string]v1alpha1.ManagedNodeSpec{}
	for _, s := range u.all() {
		for _, name := range s.owners() {
			spec := *s.spec
			spec.KubernetesVersion = cmp.Or(spec.KubernetesVersion, s.cloud.group().Spec.KubernetesVersion)
			wanted[name] = spec
		}
	}
	return wanted
}
