package instance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

const joinedStatus = `machine: {joinedAt: "2026-01-01T00:00:00Z"}`

func parse(t *testing.T, text string) *v1alpha1.ManagedNode {
	t.Helper()
	mn := &v1alpha1.ManagedNode{}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(data, mn)
	}
	if err != nil {
		t.Fatal(err)
	}
	return mn
}

func TestNamesAreHostNames(t *testing.T) {
	for _, name := range []string{"lab", "a.b", strings.Repeat("a", 39) + ".b", strings.Repeat("a", 253)} {
		mn := New(&v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NodeGroupSpec{Autoscaling: &v1alpha1.Autoscaling{}}})
		if errs := validation.IsDNS1123Label(mn.Name); len(errs) > 0 {
			t.Errorf("%s: %v", mn.Name, errs)
		}
	}
}

func TestOurs(t *testing.T) {
	const (
		label  = `labels: {` + v1alpha1.ClusterAutoscalerLabel + `: a}`
		plugin = `{manager: ` + FieldManager + `, fieldsV1: {"f:spec": {"f:nodegroup": {}}}}`
		person = `{manager: kubectl, fieldsV1: {"f:spec": {"f:nodegroup": {}}}}`
		editor = `{manager: kubectl-edit, fieldsV1: {"f:spec": {"f:labels": {}}}}`
	)
	for name, c := range map[string]struct {
		metadata string
		want     bool
	}{
		"as made":                     {`name: a, ` + label + `, managedFields: [` + plugin + `]`, true},
		"edited":                      {`name: a, ` + label + `, managedFields: [` + plugin + `, ` + editor + `]`, true},
		"label removed":               {`name: a, managedFields: [` + plugin + `]`, false},
		"a full copy by another name": {`name: b, ` + label + `, managedFields: [` + plugin + `]`, false},
		"same name and label":         {`name: a, ` + label + `, managedFields: [` + person + `]`, false},
		"no record":                   {`name: a, ` + label, false},
		"applied over, server side":   {`name: a, ` + label + `, managedFields: [` + plugin + `, ` + person + `]`, false},
		"applied over, client side":   {`name: a, ` + label + `, managedFields: [` + plugin + `], annotations: {kubectl.kubernetes.io/last-applied-configuration: x}`, false},
	} {
		if got := Ours(parse(t, "metadata: {"+c.metadata+"}")); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	const (
		placeholder = "managednode://a/u"
		stalled     = `conditions: [{type: Stalled, status: "True", reason: JoinTimeout}]`
	)
	for _, c := range []struct {
		status, id, state, code string
		class                   int32
	}{
		{``, placeholder, "instanceCreating", "", 0},
		{`providerID: early, machine: {promisedID: promised}`, "promised", "instanceCreating", "", 0},
		{`providerID: real, ` + joinedStatus, "real", "instanceRunning", "", 0},
		{`conditions: [{type: Ready, reason: Throttled}]`, placeholder, "instanceCreating", "", 0},
		{`conditions: [{type: Ready, reason: SoldOut}]`, placeholder, "instanceCreating", "SoldOut", 1},
		{`conditions: [{type: Ready, reason: LimitReached}, {type: Stalled, status: "True", reason: LimitReached}]`, placeholder, "instanceCreating", "LimitReached", 1},
		{stalled, placeholder, "instanceCreating", "JoinTimeout", 99},
		{stalled + `, ` + joinedStatus, placeholder, "instanceRunning", "", 0},
		{stalled + `, operations: 1`, placeholder, "instanceCreating", "", 0},
	} {
		got := Describe(parse(t, "{metadata: {name: a, uid: u}, status: {"+c.status+"}}"))
		info := got.GetStatus().GetErrorInfo()
		if got.GetId() != c.id || got.GetStatus().GetInstanceState().String() != c.state || info.GetErrorCode() != c.code || info.GetInstanceErrorClass() != c.class {
			t.Errorf("%s: got %v", c.status, got)
		}
	}
}

func TestAReclaimedSpotNodeIsAShortage(t *testing.T) {
	for spec, want := range map[string]int32{"capacityType: spot": outOfResources, "capacityType: spot, deletionProtection: true": 0, "": 0} {
		got := Describe(parse(t, `{spec: {`+spec+`}, status: {machine: {joinedAt: "2026-01-01T00:00:00Z", gone: reclaimed}}}`))
		if got.GetStatus().GetErrorInfo().GetInstanceErrorClass() != want {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestCancelable(t *testing.T) {
	var nodes []*v1alpha1.ManagedNode
	for _, text := range []string{
		`{metadata: {name: joined}, status: {` + joinedStatus + `}}`,
		`{metadata: {name: replaced}, status: {operations: 1}}`,
		`{metadata: {name: protected}, spec: {deletionProtection: true}}`,
		`{metadata: {name: leaving, deletionTimestamp: "2026-01-01T00:00:00Z"}}`,
		`{metadata: {name: older, creationTimestamp: "2026-01-01T00:00:00Z"}, status: {machine: {}}}`,
		`{metadata: {name: newer, creationTimestamp: "2026-01-02T00:00:00Z"}, status: {machine: {}}}`,
		`{metadata: {name: waiting}}`,
		`{metadata: {name: failed}, status: {conditions: [{type: Ready, reason: SoldOut}]}}`,
	} {
		nodes = append(nodes, parse(t, text))
	}
	var got []string
	for _, mn := range Cancelable(nodes) {
		got = append(got, mn.Name)
	}
	if !slices.Equal(got, []string{"failed", "waiting", "newer", "older"}) || Target(nodes) != 7 {
		t.Errorf("got %v of %d", got, Target(nodes))
	}
}

func TestAnUndecodableNodeIsNoFailedLaunch(t *testing.T) {
	mn := parse(t, `status: {machine: {joinedAt: yesterday}, conditions: [{type: Stalled, status: "True"}]}`)
	if info := Describe(mn).GetStatus().GetErrorInfo(); info != nil {
		t.Errorf("it has the error %v", info)
	}
	if len(Cancelable([]*v1alpha1.ManagedNode{mn})) > 0 {
		t.Error("it can be canceled")
	}
}
