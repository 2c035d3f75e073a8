package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli"
	"github.com/managednode/operator/internal/cli/plan"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/test/sandbox/iaas"
)

var (
	agreementSeed  = flag.Uint64("agreement-seed", 1, "The seed of the edits on which plan and the operator are compared.")
	agreementEdits = flag.Int("agreement-edits", 16, "How many such edits are made on each cloud.")
)

// knob is a field of the node or its group, with the values that it is given. The first leaves it out.
type knob struct {
	inGroup bool
	values  []string
	// mistake says that the value is taken back with the next edit, or it would hide all others.
	mistake bool
}

var knobs = []knob{
	{values: []string{"", "vcpus: 2", "vcpus: 4"}},
	{values: []string{"", "memorySizeInMb: 4096", "memorySizeInMb: 8192"}},
	{values: []string{"", "diskSizeInMb: 61440", "diskSizeInMb: 81920"}},
	{values: []string{"", "labels: [tier=db]"}},
	{values: []string{"", "updatePolicy: Manual", "updatePolicy: InPlace", "updatePolicy: Replace"}},
	{values: []string{"", "deletionProtection: true"}},
	{values: []string{"", "deletionPolicy: Retain"}},
	{values: []string{"", "kubelet: {maxPods: 110}", "kubelet: {maxPods: 50}"}},
	{values: []string{"", "networks: [{network: VM Network, address: 10.0.0.80/24}]", "networks: [{network: VM Network, dhcp: true}]"}},
	{values: []string{"", "machineType: unknown", "zone: nowhere"}, mistake: true},
	{inGroup: true, values: []string{"", "annotations: [owner=data]", "taints: [{key: db, effect: NoSchedule}]"}},
	{inGroup: true, values: []string{"", "updatePolicy: InPlace", "updatePolicy: Replace"}},
	{inGroup: true, values: []string{"", "limits: {max: {vcpus: 2}}", "limits: {total: {vcpus: 3}}"}, mistake: true},
}

// effect is what an edit leads to, in terms that both a plan and the cluster can be read in.
type effect struct {
	Refusal string
	// Ran is the update that was carried out, and Pending the one that is left.
	Ran, Pending v1alpha1.UpdateAction
	// ID and Differences are Pending's, where nothing ran first.
	ID          string
	Differences []string
	NodeChanged bool
}

func plannedEffect(item plan.Item) effect {
	e, u := effect{Refusal: item.Reason, NodeChanged: len(item.NodeChanges) > 0}, item.Update
	switch {
	case u == nil:
	case u.Runs == plan.Automatic:
		e = effect{Ran: u.Action}
	case u.Meanwhile != "":
		e = effect{Ran: u.Meanwhile, Pending: u.Action}
	default:
		e.Pending, e.ID, e.Differences = u.Action, u.ID, u.Differences
	}
	return e
}

// snapshot is a node at one moment.
type snapshot struct {
	mn   *v1alpha1.ManagedNode
	node *corev1.Node
}

func snapshotOf(mn *v1alpha1.ManagedNode) snapshot {
	node, _ := latest(registered(mn))() // A replacement has none for a while.
	return snapshot{get(mn), node}
}

// effectSince returns nil while the operator has not finished.
func (now snapshot) effectSince(was snapshot) *effect {
	status := now.mn.Status
	upToDate := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionUpToDate)
	if status.ObservedGeneration != now.mn.Generation || status.Operation != nil || status.Phase != v1alpha1.PhaseReady {
		return nil
	}
	if upToDate.Reason != v1alpha1.ReasonMatchesSpec && upToDate.Reason != v1alpha1.ReasonDiffersFromSpec {
		return &effect{Refusal: upToDate.Reason}
	}
	e := &effect{}
	if status.Update != nil {
		e.Pending = status.Update.Action
	}
	switch {
	case status.ProviderID != was.mn.Status.ProviderID:
		e.Ran = v1alpha1.ActionReplace
	case now.node.Status.NodeInfo.BootID != was.node.Status.NodeInfo.BootID:
		e.Ran = v1alpha1.ActionReboot
	case status.Machine.Begun[v1alpha1.ActionResize] != was.mn.Status.Machine.Begun[v1alpha1.ActionResize]:
		e.Ran = v1alpha1.ActionResize
	case status.Operations != was.mn.Status.Operations:
		e.Ran = v1alpha1.ActionReconfigure
	default:
		e.NodeChanged = !maps.Equal(now.node.Labels, was.node.Labels) || now.node.Annotations["owner"] != was.node.Annotations["owner"] ||
			!maps.Equal(nodes.TaintValues(now.node), nodes.TaintValues(was.node))
		if status.Update != nil {
			e.Differences = status.Update.Differences
		}
		if status.Update != nil && !now.mn.Spec.DeletionProtection || e.Pending != "" && e.Pending != v1alpha1.ActionReplace {
			e.ID = status.Update.ID
		}
	}
	return e
}

func planFor(name, files string) plan.Item {
	GinkgoHelper()
	var (
		out    bytes.Buffer
		result plan.Result
	)
	cli.Run(ctx, []string{"plan", "-f", "-", "-o", "json", "--kubeconfig", cluster.Kubeconfig}, strings.NewReader(files), &out, GinkgoWriter)
	Expect(json.Unmarshal(out.Bytes(), &result)).To(Succeed())
	var item plan.Item
	Expect(result.Items).To(ContainElement(HaveField("Name", name), &item))
	return item
}

// manifestsFor returns the group and the node a, with the chosen value of each knob.
func manifestsFor(base *v1alpha1.NodeGroup, chosen []int) (files string) {
	GinkgoHelper()
	group, mn := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: base.Name}, Spec: *base.Spec.DeepCopy()}, newNode("a")
	group.Spec.Rollout.MinReady = &metav1.Duration{}
	for i, k := range knobs {
		if text := []byte(k.values[chosen[i]]); k.inGroup {
			Expect(yaml.UnmarshalStrict(text, &group.Spec)).To(Succeed())
		} else {
			Expect(yaml.UnmarshalStrict(text, &mn.Spec)).To(Succeed())
		}
	}
	const manifest = "---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n"
	return fmt.Sprintf(manifest+manifest,
		v1alpha1.GroupVersion, "NodeGroup", group.Name, must(json.Marshal(group.Spec)), v1alpha1.GroupVersion, "ManagedNode", mn.Name, must(json.Marshal(mn.Spec)))
}

func turnKnobs(random *rand.Rand, chosen []int) {
	for i, k := range knobs {
		if k.mistake {
			chosen[i] = 0
		}
	}
	for range 1 + random.IntN(3) {
		i := random.IntN(len(knobs))
		chosen[i] = (chosen[i] + 1 + random.IntN(len(knobs[i].values)-1)) % len(knobs[i].values)
	}
}

var _ = DescribeTable("What plan says of a random edit is what the operator then does", func(stream uint64, start func() hosted[iaas.Cloud]) {
	random, chosen, base, mn := rand.New(rand.NewPCG(*agreementSeed, stream)), make([]int, len(knobs)), start().group, newNode("a")
	apply := func(files string) { must(cluster.Kubectl(ctx, files, "apply", "--filename", "-")) }
	apply(manifestsFor(base, chosen))
	op := startOperator()
	Eventually(latest(mn)).Should(beUpToDate())

	verdicts := map[plan.Verdict]int{}
	for range *agreementEdits {
		// With the operator stopped, both manifests change at once, as they do for plan.
		op.stop()
		turnKnobs(random, chosen)
		files := manifestsFor(base, chosen)
		item := planFor("a", files)
		if u := item.Update; u != nil && u.ID != "" && random.IntN(2) == 0 {
			annotate(mn, v1alpha1.ApproveUpdateAnnotation, u.ID)
			item = planFor("a", files)
		}
		By(fmt.Sprintf("applying %s with the plan %s", files, must(json.Marshal(item))))
		planned, was := plannedEffect(item), snapshotOf(mn)
		verdicts[item.Verdict]++
		apply(files)
		for range 2 { // A new generation shows when the operator has looked, even if only the group was edited.
			edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = !m.Spec.DeletionProtection })
		}
		op = startOperator()
		Eventually(latest(base)).Should(Satisfy(func(g *v1alpha1.NodeGroup) bool { return g.Status.ObservedGeneration == g.Generation }))

		actual := overTime(time.Second, func() *effect {
			e := snapshotOf(mn).effectSince(was)
			if planned.Refusal != "" && e != nil && e.Pending != "" {
				approve(mn) // plan makes at once the checks that the operator makes after an approval.
			}
			return e
		})
		Eventually(actual).Should(HaveValue(Equal(planned)))
		Consistently(actual, 200*time.Millisecond).Should(HaveValue(Equal(planned)))
	}
	AddReportEntry("verdicts", fmt.Sprint(verdicts), ReportEntryVisibilityFailureOrVerbose)

	edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection, m.Spec.DeletionPolicy = false, "" })
	destroy(mn)
},
	Entry("on vSphere", uint64(0), func() hosted[iaas.Cloud] { return hosted[iaas.Cloud]{group: newGroup()} }),
	Entry("on Bizfly", uint64(1), anyCloud(onBizfly)),
	Entry("on CCE", uint64(2), anyCloud(onCCE)),
	Entry("on OpenStack", uint64(3), anyCloud(onOpenStack)),
	Entry("on AWS", uint64(4), anyCloud(onEC2)),
)
