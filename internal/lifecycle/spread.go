package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// RuleRecheck is how often a spread rule is read again, since someone may have edited it in the cloud.
const RuleRecheck = 10 * time.Minute

// SpreadMember is another member of the node's spread group.
type SpreadMember struct {
	// Owner is its owner name.
	Name, Owner, Host string
	Required, InRule  bool
}

// SpreadMemberOf reads a ManagedNode that has a spread group.
func SpreadMemberOf(mn *v1alpha1.ManagedNode) SpreadMember {
	record := mn.Status.Machine
	return SpreadMember{Name: mn.Name, Owner: mn.OwnerName(), Host: mn.Status.Host, Required: mn.Spec.Spread.IsRequired(), InRule: record != nil && record.SpreadRule == string(mn.Spec.Spread.Group)}
}

// recordHost keeps the host through a replacement, so that no other member takes it meanwhile.
func (o *Observation) recordHost() {
	switch status := o.Status(); {
	case o.ManagedNode.Spec.Spread == nil:
		status.Host = ""
	case o.Machine != nil:
		status.Host = cmp.Or(o.Machine.Host, status.Host)
	}
}

// membersOn returns the other members on a host, and whether the node must not be there with them.
func (o *Observation) membersOn(host string) (names []string, forbidden bool) {
	for _, m := range o.SpreadMembers {
		if m.Host == host && host != "" {
			names, forbidden = append(names, m.Name), forbidden || m.Required || o.ManagedNode.Spec.Spread.IsRequired()
		}
	}
	slices.Sort(names)
	return names, forbidden
}

// ChooseHost returns the first of the hosts that has the fewest members of the node's spread group.
func (o *Observation) ChooseHost(hosts []string) (string, *problem.Problem) {
	var (
		best, taken = "", []string(nil)
		fewest      int
	)
	for _, host := range hosts {
		switch names, forbidden := o.membersOn(host); {
		case forbidden:
			taken = append(taken, fmt.Sprintf("%s has %s", host, names[0]))
		case best == "" || len(names) < fewest || len(names) == fewest && host == o.Status().Host:
			best, fewest = host, len(names)
		}
	}
	if best == "" {
		slices.Sort(taken)
		return "", problem.Transientf(v1alpha1.ReasonSpreadNotMet,
			"spec.spread: each host that could take this machine has a member of the spread group %s: %s. Add a host, or set required: false on the members",
			o.ManagedNode.Spec.Spread.Group, problem.Enumerate(taken))
	}
	return best, nil
}

// RecordHost records the host that a new machine goes to.
func (o *Observation) RecordHost(host string) *Observation {
	return o.With(func(o *Observation) { o.Status().Host = host })
}

// sharedHost is the message of the condition SharedHost, or empty.
func (o *Observation) sharedHost() string {
	names, _ := o.membersOn(o.Status().Host)
	if len(names) == 0 || o.MachineRecord() == nil {
		return ""
	}
	return fmt.Sprintf("The host %s also has %s of the spread group %s. Move a machine in the cloud, or delete a ManagedNode and apply it again",
		o.Status().Host, problem.Enumerate(names), o.ManagedNode.Spec.Spread.Group)
}

// SpreadRule returns what the cloud's rule is to say about the machine, or nil if the machine is in no rule and belongs in none.
func (o *Observation) SpreadRule() *providers.SpreadRule {
	if !o.Capabilities().SpreadRules || o.Machine == nil {
		return nil
	}
	spread, has := o.ManagedNode.Spec.Spread, o.MachineRecord().SpreadRule
	leaving := spread == nil || o.Leaving() && !o.rebooting()
	if has != "" && (leaving || has != string(spread.Group)) {
		return &providers.SpreadRule{Owner: o.Owner, Group: has, Leave: true}
	}
	// A cloud does not start a machine against a rule, so one that is allowed to share its host stays out.
	if names, forbidden := o.membersOn(o.Status().Host); leaving || has == "" && len(names) > 0 && !forbidden {
		return nil
	}
	rule := &providers.SpreadRule{Owner: o.Owner, Group: string(spread.Group)}
	for _, m := range o.SpreadMembers {
		if m.InRule {
			rule.Members = append(rule.Members, providers.Owner{Cluster: o.Owner.Cluster, Name: m.Owner})
		}
	}
	slices.SortFunc(rule.Members, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return rule
}

func (o *Observation) ruleDue() bool {
	return o.SpreadRule() != nil && o.RuleValidFor <= 0 && !o.Cloud.Busy
}

// keepRule adds to d what keeps a running machine in its rule.
func keepRule(o *Observation, d Decision) Decision {
	switch {
	case o.SpreadRule() == nil || !o.joined():
		return d
	case d.Action == NoAction && o.ruleDue():
		return d.do(UpdateSpreadRule).Within(afterDiskCall)
	}
	return d.Within(max(o.RuleValidFor, Recheck))
}

// RecordRule records the spread group in whose rule the machine may be, or that there is none.
func (o *Observation) RecordRule(group string) *Observation {
	return o.With(func(o *Observation) { o.MachineRecord().SpreadRule = group })
}
