package vsphere

import (
	"slices"
	"testing"

	"github.com/managednode/operator/providers"
)

func TestOnlyTheEndOfItsCloneFreesASlot(t *testing.T) {
	first, second := providers.Owner{Name: "first"}, providers.Owner{Name: "second"}
	var notified []providers.Owner
	q := newCloneQueue(1, func(owner providers.Owner) { notified = append(notified, owner) })
	if err := q.enter(first); err != nil {
		t.Fatal(err)
	}
	q.claim(first, "task-1")

	q.ended(first, "task-2")
	q.ended(second, "task-1")
	if q.enter(second) == nil {
		t.Fatal("a second clone may start while the first runs")
	}
	q.ended(first, "task-1")
	if err := q.enter(second); err != nil || !slices.Equal(notified, []providers.Owner{second}) {
		t.Errorf("after the clone's end, %v are notified, and the next gets %v", notified, err)
	}
}
