package drift

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

// running returns the node and group, on a machine that was built from the group oneNIC and can be resized while it is off.
func running(t *testing.T, group, node string) manifests {
	m := parse(t, oneNIC+", "+group, node).on(parse(t, oneNIC, "").origin())
	m.mn.Status.MachineType, m.mn.Status.Machine.Resizing = "", v1alpha1.Resizing{Cold: true, Disk: true}
	return m
}

func TestPermitted(t *testing.T) {
	approved := func(m manifests) {
		metav1.SetMetaDataAnnotation(&m.mn.ObjectMeta, v1alpha1.ApproveUpdateAnnotation, m.compare().ID)
	}
	adopted := func(m manifests) {
		m.mn.Status.Machine.Origin.Adoption = &v1alpha1.Adoption{Asked: v1alpha1.Size{VCPUs: 4, MemorySizeInMb: 2048, DiskSizeInMb: 10240}}
	}
	failed := func(m manifests) {
		m.mn.Status.Operation = &v1alpha1.Operation{Failure: "no", Goal: Goal(m.mn, m.resolved)}
	}
	const rebuild = "domain: a.test, updatePolicy: "
	for _, c := range []struct {
		name, group, node string
		edit              func(manifests)
		want              v1alpha1.UpdateAction
	}{
		{"the default", "", "vcpus: 4", nil, ""},
		{"an approval", "domain: a.test", "", approved, v1alpha1.ActionReplace},
		{"an approval of a protected node", "domain: a.test", "deletionProtection: true", approved, ""},
		{"an approval of a node that names its machine", "domain: a.test", "providerID: 'x://a'", approved, ""},
		{"in place", "updatePolicy: InPlace", "vcpus: 4", nil, v1alpha1.ActionReboot},
		{"the node's policy wins", "updatePolicy: InPlace", "vcpus: 4, updatePolicy: Manual", nil, ""},
		{"in place does the part that it can", rebuild + "InPlace", "diskSizeInMb: 20480", nil, v1alpha1.ActionResize},
		{"replace", rebuild + "Replace", "", nil, v1alpha1.ActionReplace},
		{"replace, on a retained node", rebuild + "Replace", "vcpus: 4, deletionPolicy: Retain", nil, v1alpha1.ActionReboot},
		{"what has failed is not repeated", "updatePolicy: InPlace", "vcpus: 4", failed, ""},
		{"an adopted machine is left as it was found", rebuild + "Replace", "vcpus: 4", adopted, ""},
		{"until its size is edited", rebuild + "Replace", "vcpus: 8", adopted, v1alpha1.ActionReboot},
	} {
		m := running(t, c.group, c.node)
		if c.edit != nil {
			c.edit(m)
		}
		NewWithT(t).Expect(cmp.Or(append(m.compare().Permitted(m.mn, m.resolved), &Part{})...).Action).To(Equal(c.want), c.name)
	}
}

func TestSizesOnACloudWithFlavors(t *testing.T) {
	offering := func(name, category string, vcpus, memory int32) v1alpha1.Offering {
		return v1alpha1.Offering{Name: name, Category: category, VCPUs: vcpus, MemorySizeInMb: memory, Zones: []string{"z"}}
	}
	stock := []v1alpha1.Offering{offering("flavor", "premium", 2, 2048), offering("cheap", "basic", 4, 4096), offering("bigger", "premium", 4, 8192), offering("huge", "basic", 16, 8192)}
	for _, c := range []struct {
		name, node string
		resizing   v1alpha1.Resizing
		action     v1alpha1.UpdateAction
		flavor     string
	}{
		{"less than its flavor has", "vcpus: 1", v1alpha1.Resizing{}, "", ""},
		{"its flavor by name", "machineType: flavor", v1alpha1.Resizing{}, "", ""},
		{"the next flavor of its category", "vcpus: 3", v1alpha1.Resizing{Cold: true}, v1alpha1.ActionReboot, "bigger"},
		{"a cloud that cannot resize", "vcpus: 3", v1alpha1.Resizing{}, v1alpha1.ActionReplace, "bigger"},
		{"a size that only another category has", "vcpus: 16", v1alpha1.Resizing{Cold: true}, v1alpha1.ActionReplace, "flavor"},
		{"a disk that cannot grow", "diskSizeInMb: 20480", v1alpha1.Resizing{Cold: true}, v1alpha1.ActionReplace, "flavor"},
		{"another zone", "zone: x", v1alpha1.Resizing{Cold: true}, v1alpha1.ActionReplace, "flavor"},
	} {
		m := parse(t, oneNIC, c.node).on(parse(t, oneNIC, "").origin())
		m.mn.Status.Zone, m.mn.Status.Machine.Resizing = "z", c.resizing
		change := cmp.Or(Compare(m.mn, m.resolved, stock), &Change{})
		NewWithT(t).Expect(cmp.Or(change.Part(change.Action), &Part{})).To(And(HaveField("Action", c.action), HaveField("Target.Flavor", c.flavor)), c.name)
	}
}
