package plan

import (
	"slices"

	"github.com/managednode/operator/internal/lifecycle"
)

// remedy is the furthest that repair goes with a node that stays unhealthy. A greater one disrupts more.
type remedy int

const (
	noRemedy remedy = iota
	restarts
	replaces
)

// repair notes what the group's repair would do. That counts as a disruption if it goes further than without the manifests.
func (n *node) repair() {
	if !n.o.Unhealthy() || n.mn.IsChanging() {
		return
	}
	remedy, what := n.remedy(n.o, n.mn.IsPaused())
	n.item.note("It is unhealthy, and repair %s", what)
	if remedy == replaces {
		n.listDestroyedDisks()
	}
	stored := beforeApply(n.object, n.mn)
	if was, _ := n.remedy(n.cluster.observe(stored, n.group.before), stored.IsPaused()); remedy <= was {
		return
	}
	n.item.Disruption = Repair
	if slices.Contains([]Verdict{Unchanged, Edit, Relabel}, n.item.Verdict) && n.item.Update == nil {
		n.item.Verdict = Repair
	}
}

// remedy also returns the end of the sentence "repair ...".
func (n *node) remedy(o *lifecycle.Observation, paused bool) (remedy, string) {
	if !o.Unhealthy() || paused {
		return noRemedy, "leaves it alone"
	}
	switch r := o.With(func(o *lifecycle.Observation) { o.GroupHealth = n.group.health }).Remedy(); {
	case r.Suspended != "":
		return noRemedy, "waits: " + r.Suspended
	case r.Restart && r.NoReplace == "":
		return replaces, "restarts its machine, then replaces it if that does not help"
	case r.NoReplace == "":
		return replaces, "replaces its machine"
	case r.Restart:
		return restarts, "restarts its machine, but may not replace it"
	}
	return noRemedy, "may not replace its machine"
}
