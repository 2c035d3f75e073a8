package lifecycle

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func members(others ...SpreadMember) step { return func(s *scene) { s.around.SpreadMembers = others } }

var (
	spread     = nodeSpec("spread: {group: ceph}")
	softSpread = nodeSpec("spread: {group: ceph, required: false}")
)

func TestChooseHost(t *testing.T) {
	soft, strict := func(host string) SpreadMember { return SpreadMember{Name: "on-" + host, Host: host} }, SpreadMember{Name: "strict", Host: "h1", Required: true}
	for _, c := range []struct {
		name          string
		given         step
		host, refusal string
	}{
		{"the cloud's best", spread, "h1", ""},
		{"one without a member", then(spread, members(soft("h1"))), "h2", ""},
		{"a member without a host takes none", then(spread, members(soft(""))), "h1", ""},
		{"none", then(spread, members(soft("h1"), soft("h2"))), "", "h1 has on-h1"},
		{"the one with the fewest, if that is allowed", then(softSpread, members(soft("h1"), soft("h1"), soft("h2"))), "h2", ""},
		{"a member that requires it keeps its host", then(softSpread, members(strict, soft("h2"), soft("h2"))), "h2", ""},
		{"a replacement stays where it was", then(spread, func(s *scene) { s.mn.Status.Host = "h2" }), "h2", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			c.given(s)
			host, refusal := s.observe().ChooseHost([]string{"h1", "h2"})
			if s.Expect(host).To(Equal(c.host)); c.refusal != "" {
				s.Expect(refusal).To(And(HaveField("Reason", v1alpha1.ReasonSpreadNotMet), HaveField("Message", ContainSubstring(c.refusal))))
			}
		})
	}
}

func TestSpreadRule(t *testing.T) {
	var (
		withRules = func(s *scene) { s.kind.SpreadRules = true }
		onHost    = func(s *scene) { s.machine().Host = "h1" }
		inRule    = then(withRules, spread, created, onHost, executes(UpdateSpreadRule, BootMachine, NoAction), joins)
		neighbor  = members(SpreadMember{Name: "b", Host: "h1"})
	)
	run(t, []row{
		{"the machine joins the rule before it starts", inRule, want{state: StateReady, after: RuleRecheck}},
		{"the rule is read again", then(inRule, func(s *scene) { s.ruleSeen = "" }), want{action: UpdateSpreadRule}},
		{"a running machine joins it", then(withRules, ready, spread), want{action: UpdateSpreadRule, update: "True MatchesSpec"}},
		{"and leaves it", then(inRule, nodeSpec("spread: null"), executes(UpdateSpreadRule), status("Machine.SpreadRule", BeEmpty())), want{}},
		{"for another", then(inRule, nodeSpec("spread: {group: etcd}"), executes(UpdateSpreadRule, UpdateSpreadRule), status("Machine.SpreadRule", Equal("etcd"))), want{}},
		{"it leaves before it is destroyed", then(inRule, deleted, stops, executes(UpdateSpreadRule)), want{action: DestroyMachine}},
		{"one that may share its host stays out", then(withRules, softSpread, neighbor, created, onHost), want{action: BootMachine}},
		{"a shared host is reported, and nothing is replaced", then(inRule, byPolicy, neighbor, expect(want{}), condition(v1alpha1.ConditionSharedHost, "h1 also has b")), want{update: "True MatchesSpec"}},
		{"a cloud without rules", then(spread, created, powerIs(providers.Stopped)), want{action: BootMachine}},
	})
}
