//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/controlplane"
)

// monitor checks a run against the rules, for as long as it lasts.
type monitor struct {
	k8s      client.WithWatch
	journal  *journal
	clouds   []cloud
	workload *workload
	// plane is nil in a run without vSphere.
	plane *controlplane.Plane

	mu      sync.Mutex
	planted []foreign
	written written
}

func (m *monitor) guard(planted ...foreign) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.planted = append(m.planted, planted...)
}

// look checks the clouds.
func (m *monitor) look() {
	m.mu.Lock()
	defer m.mu.Unlock()
	// vCenter's VMs are read one by one, so two that clash must be there at a second reading to have been there together.
	if first := m.readClouds(); len(first) > 0 {
		m.journal.violate(slices.DeleteFunc(m.readClouds(), func(v violation) bool { return !slices.Contains(first, v) })...)
	}
	m.journal.violate(touched(m.planted)...)
	if m.plane != nil {
		for _, outage := range m.plane.Outages() {
			m.journal.violate(violation{quorumHolds, outage})
		}
	}
}

func (m *monitor) strayMembers(ctx context.Context, wanted map[string]v1alpha1.ManagedNodeSpec) []violation {
	if m.plane == nil {
		return nil
	}
	members, err := m.plane.Members(ctx)
	if err != nil {
		return []violation{{quorumHolds, err.Error()}}
	}
	return strayMembers(wanted, members)
}

func (m *monitor) readClouds() (found []violation) {
	var (
		machines []machine
		disks    []dataDisk
	)
	for _, c := range m.clouds {
		own := c.machines()
		found, machines, disks = append(found, clashes(own)...), append(machines, own...), append(disks, dataDisksOf(c)...)
	}
	return append(found, m.written.mishandled(disks, machines)...)
}

func (m *monitor) noteDisk(mn *v1alpha1.ManagedNode) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.journal.violate(m.written.note(mn)...)
}

// releaseDisks allows the loss of every disk.
func (m *monitor) releaseDisks() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.written)
}

func (m *monitor) patrol(ctx context.Context) {
	for sleep(ctx, glance) {
		m.look()
	}
}

// patrolObjects can be slow, since an object's version keeps any change.
func (m *monitor) patrolObjects(ctx context.Context, objects []foreign, done <-chan struct{}) {
	for last := false; !last && ctx.Err() == nil; m.journal.violate(touched(objects)...) {
		select {
		case <-time.After(3 * time.Second):
		case <-ctx.Done():
		case <-done:
			last = true
		}
	}
}

// follow checks every version of the objects in list, and puts a ManagedNode's into the history.
func (m *monitor) follow(ctx context.Context, list client.ObjectList) {
	last := map[string]string{}
	for ; ctx.Err() == nil; sleep(ctx, glance) {
		watcher, err := m.k8s.Watch(ctx, list)
		if err != nil {
			continue
		}
		// A new watch does not tell what was deleted before it.
		seen := availability{}
		for event := range watcher.ResultChan() {
			obj, ok := event.Object.(client.Object)
			if !ok {
				continue
			}
			text, _ := json.Marshal(obj) // It has just been decoded.
			m.journal.violate(secretsIn("the object "+obj.GetName(), string(text))...)
			if pod, ok := obj.(*corev1.Pod); ok && event.Type == watch.Deleted {
				m.journal.violate(m.workload.deleted(pod)...)
			}
			if mn, ok := obj.(*v1alpha1.ManagedNode); ok {
				m.noteDisk(mn)
				began, found := seen.see(mn, time.Now())
				if m.journal.violate(found...); began {
					m.journal.work.add("updates that drain", 1)
				}
				line := describe(mn)
				if event.Type == watch.Deleted {
					line = "is gone"
					delete(seen, mn.Name)
				}
				if line != last[mn.Name] && mn.Status.Phase != "" {
					last[mn.Name] = line
					m.journal.note("%s %s", mn.Name, line)
				}
			}
		}
		watcher.Stop()
	}
}

func (m *monitor) state(ctx context.Context) (s state, err error) {
	var (
		objects       v1alpha1.ManagedNodeList
		sets          v1alpha1.ManagedNodeSetList
		groups        v1alpha1.NodeGroupList
		nodes         corev1.NodeList
		tokens, tasks corev1.SecretList
	)
	notPlanted, err := labels.Parse("!" + plantedLabel)
	ours := client.MatchingLabelsSelector{Selector: notPlanted}
	err = errors.Join(err, m.k8s.List(ctx, &objects), m.k8s.List(ctx, &groups), m.k8s.List(ctx, &nodes, ours), m.k8s.List(ctx, &tokens, ours, client.InNamespace(metav1.NamespaceSystem)))
	err = errors.Join(err, m.k8s.List(ctx, &tasks, client.InNamespace("managednode-agent")), m.k8s.List(ctx, &sets))
	s.objects, s.sets, s.groups, s.nodes = objects.Items, sets.Items, groups.Items, nodes.Items
	for _, token := range tokens.Items {
		s.secrets = append(s.secrets, "join token "+token.Name+" of "+token.Annotations[v1alpha1.OwnerAnnotation])
	}
	for _, task := range tasks.Items {
		s.secrets = append(s.secrets, "task "+task.Name)
	}
	for _, c := range m.clouds {
		s.machines, s.leftovers = append(s.machines, c.machines()...), append(s.leftovers, c.leftovers()...)
		s.disks = append(s.disks, dataDisksOf(c)...)
	}
	return s, err
}
