package quorum

import (
	"strings"
	"testing"
)

// cluster reads h as a healthy voter, x as a dead one, and l as a learner. The first member is the subject.
func cluster(spec string) (all Members) {
	for i, c := range spec {
		all = append(all, Member{ID: uint64(i), Name: string(c), Healthy: c == 'h', Learner: c == 'l'})
	}
	return all
}

func TestQuorum(t *testing.T) {
	for spec, want := range map[string]struct{ join, leave, pause bool }{
		"h":     {true, false, false},
		"hl":    {false, false, false},
		"lh":    {false, true, true},
		"hh":    {true, true, false},
		"hhh":   {true, true, true},
		"hhx":   {false, false, false},
		"xhh":   {false, true, true},
		"hhhx":  {false, true, false},
		"hhhxx": {false, false, false},
		"xhhhx": {false, true, true},
	} {
		all := cluster(spec)
		join, leave, pause := all.MayJoin() == nil, all.MayLeave(all[0]) == nil, all.MayPause(all[0]) == nil
		if join != want.join || leave != want.leave || pause != want.pause {
			t.Errorf("%s: join %t, leave %t, pause %t; want %+v", spec, join, leave, pause, want)
		}
	}
}

func TestFindTakesNoOtherMachinesMember(t *testing.T) {
	all := Members{{ID: 1, Name: "first", Peers: []string{"10.0.0.1"}}, {ID: 2, Peers: []string{"10.0.0.2"}}}
	for _, test := range []struct {
		name, address string
		registered    bool
		want          uint64
	}{
		{"first", "10.0.0.9", true, 1},
		{"first", "10.0.0.1", false, 1},
		{"first", "10.0.0.9", false, 0},
		{"other", "10.0.0.1", true, 0},
		{"other", "10.0.0.2", false, 2},
	} {
		var got uint64
		if m := all.Find(test.name, test.registered, []string{test.address}); m != nil {
			got = m.ID
		}
		if got != test.want {
			t.Errorf("%+v: found member %d", test, got)
		}
	}
}

func TestEmbeddedMemberLeavesOnlyIfItMayStopFirst(t *testing.T) {
	for spec, want := range map[string]string{
		"h":     "last member",
		"hh":    "Add a third",
		"xh":    "Make every member healthy",
		"hx":    "Make every member healthy",
		"hhl":   "two members",
		"lh":    "",
		"hhh":   "",
		"xhh":   "",
		"hhhx":  "needs this member",
		"hhhhx": "",
	} {
		all := cluster(spec)
		for i := range all {
			all[i].Embedded = true
		}
		if p := all.MayLeave(all[0]); (p == nil) != (want == "") || p != nil && !strings.Contains(p.Message, want) {
			t.Errorf("%s: got %v, want %q", spec, p, want)
		}
	}
}
