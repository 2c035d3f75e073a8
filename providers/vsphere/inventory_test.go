package vsphere_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func TestEveryObjectByNameOrPath(t *testing.T) {
	const odd = ` a/b 50% %2f [1] *? \x`
	f, ctx := newFixture(t), t.Context()
	pool := must(must(f.finder.ResourcePool(ctx, vcenter.Pool)).Create(ctx, "pool", types.DefaultResourceConfigSpec()))
	folder := must(must(f.finder.Folder(ctx, "/DC0/vm/"+vcenter.Folder)).CreateFolder(ctx, "folder"))
	template, network := must(f.finder.VirtualMachine(ctx, vcenter.Template)), must(f.finder.Network(ctx, vcenter.DistributedNetwork))
	for name, o := range map[string]mo.Reference{
		"pool": pool, "folder": folder, "template": template, "network": network, "dc": must(f.finder.Datacenter(ctx, vcenter.Datacenter)),
		"cluster": must(f.finder.ClusterComputeResource(ctx, vcenter.OtherCluster)), "pod": must(f.finder.DatastoreCluster(ctx, vcenter.DatastoreCluster)),
		"datastore": must(f.finder.Datastore(ctx, vcenter.OtherDatastore)),
	} {
		f.vc.Rename(o, name+odd)
	}
	specs := object.NewCustomizationSpecManager(f.vc.Admin)
	f.Expect(specs.CreateCustomizationSpec(ctx, types.CustomizationSpecItem{
		Info: types.CustomizationSpecInfo{Name: odd}, Spec: must(specs.GetCustomizationSpec(ctx, "vcsim-linux")).Spec,
	})).To(Succeed())
	manager := f.addTags(tags.Category{Name: odd, Cardinality: "SINGLE"}, odd)

	for node, prefix := range map[string]func(top, rest string) string{
		"name":     func(_, _ string) string { return "" },
		"relative": func(_, rest string) string { return "./" + rest },
		"absolute": func(top, rest string) string { return "/dc" + odd + "/" + top + "/" + rest },
	} {
		f.spec.Datacenter, f.spec.CustomizationSpec = "dc"+odd, odd
		f.spec.Template = v1alpha1.InventoryPath(prefix("vm", "") + "template" + odd)
		f.spec.Folder = prefix("vm", vcenter.Folder+"/") + "folder" + odd
		f.spec.ResourcePool = prefix("host", vcenter.Pool+"/") + "pool" + odd
		f.spec.Datastore = prefix("datastore", "") + "pod" + odd
		f.spec.Zones = []v1alpha1.VSphereZone{{Name: "b", VSpherePlacement: v1alpha1.VSpherePlacement{
			ResourcePool: prefix("host", "") + "cluster" + odd, Datastore: prefix("datastore", "") + "datastore" + odd,
		}}}
		req := request(node)
		req.NICs[0].Network = prefix("network", "") + "network" + odd
		f.vc.ResetCalls()
		vm := f.launch(req)
		f.Expect(f.vc.Clones()).To(ConsistOf(And(
			HaveField("This", template.Reference()), HaveField("Folder", folder.Reference()), HaveField("Spec.Location.Pool", HaveValue(Equal(pool.Reference()))))))
		f.Expect(vm.NICs).To(ConsistOf(HaveField("NetworkID", network.Reference().Value)))
		f.Expect(vm.Home.Datastore).To(BeElementOf(vcenter.MemberA, vcenter.MemberB))
		f.Expect(manager.GetAttachedTags(ctx, vm)).To(ConsistOf(HaveField("Name", odd)))
	}
}

func TestIdentifyTemplate(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	identify := func(name string) (v1alpha1.Reference, error) {
		return f.cloud().Identify(ctx, v1alpha1.ReferenceImage, name)
	}
	first := must(f.vc.CreateVM(ctx, vcenter.Folder, types.VirtualMachineConfigSpec{Name: "base"})).Reference()
	f.Expect(identify("base")).To(And(HaveField("ID", first.Value), HaveField("Name", "base"),
		HaveField("Aliases", ConsistOf(first.Value, first.String(), "/DC0/vm/kubernetes/base", "kubernetes/base", "./kubernetes/base"))))
	f.Expect(identify(first.Value)).To(HaveField("Aliases", ContainElement("base")))

	second := must(f.vc.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: "base"})).Reference()
	f.Expect(identify("/DC0/vm/base")).To(And(HaveField("ID", second.Value), HaveField("Aliases", Not(ContainElement("base")))))
	for _, name := range []string{"base", "absent"} {
		_, err := identify(name)
		f.Expect(providers.KindOf(err)).To(Equal(providers.Invalid))
	}
}

func TestTemplateElsewhere(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	template := must(f.finder.VirtualMachine(ctx, vcenter.Template)).Reference()
	must(object.NewRootFolder(f.vc.Admin).CreateDatacenter(ctx, "other"))
	f.spec.Datacenter = "other"
	for _, name := range []string{"/DC0/vm/" + vcenter.Template, template.Value} {
		f.Expect(f.cloud().Identify(ctx, v1alpha1.ReferenceImage, name)).To(HaveField("ID", template.Value))
	}
	f.Expect(f.cloud().Identify(ctx, v1alpha1.ReferenceImage, vcenter.Template)).Error().To(MatchError(ContainSubstring("was not found")))
}

func TestIdentifyNetwork(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	identify := func(name string) (v1alpha1.Reference, error) {
		return f.cloud().Identify(ctx, v1alpha1.ReferenceNetwork, name)
	}
	f.spec.Template = "absent"
	private := must(f.finder.Network(ctx, vcenter.DistributedNetwork)).Reference().Value
	found := must(identify(vcenter.DistributedNetwork))
	f.Expect(found).To(And(HaveField("ID", private), HaveField("Aliases", ContainElements(private, "/DC0/network/VM Private", "DVS0/VM Private"))))
	for _, alias := range found.Aliases {
		f.Expect(identify(alias)).To(And(HaveField("ID", private), HaveField("Aliases", ContainElement(vcenter.DistributedNetwork))))
	}

	here := must(f.vc.AddNetwork(ctx, "DistributedVirtualPortgroup", "shared", "DC0_C0"))
	there := must(f.vc.AddNetwork(ctx, "DistributedVirtualPortgroup", "shared", vcenter.OtherCluster))
	f.Expect(identify("shared")).To(HaveField("ID", here))
	f.Expect(identify(there)).To(HaveField("Aliases", Not(ContainElement("shared"))))

	f.spec.Zones = []v1alpha1.VSphereZone{{Name: "b", VSpherePlacement: v1alpha1.VSpherePlacement{ResourcePool: vcenter.OtherCluster}}}
	_, err := identify("shared")
	f.Expect(providers.KindOf(err)).To(Equal(providers.Invalid), "each zone has its own")
}

func TestTagCategories(t *testing.T) {
	f := newFixture(t)
	for name, c := range map[string]struct {
		category tags.Category
		tags     []string
		refusal  string
	}{
		"many":     {tags.Category{Cardinality: "MULTIPLE", AssociableTypes: []string{"Folder", "VirtualMachine"}}, []string{"a", "b"}, ""},
		"prefixed": {tags.Category{Cardinality: "SINGLE", AssociableTypes: []string{"urn:vim25:VirtualMachine"}}, []string{"c"}, ""},
		"single":   {tags.Category{Cardinality: "SINGLE"}, []string{"d", "e"}, `tags[1]: the category "single" allows one tag`},
		"hosts":    {tags.Category{Cardinality: "SINGLE", AssociableTypes: []string{"HostSystem"}}, []string{"f"}, "not for virtual machines"},
	} {
		f.spec.Tags, c.category.Name = nil, name
		f.addTags(c.category, c.tags...)
		f.spec.Tags = append(f.spec.Tags, f.spec.Tags[0])
		if _, err := f.cloud().Check(t.Context(), nil); c.refusal == "" {
			f.Expect(err).NotTo(HaveOccurred(), name)
		} else {
			f.Expect(err).To(MatchError(ContainSubstring(c.refusal)), name)
		}
	}
}
