package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers"
)

// lastReportWithin is how long after its Node has registered a guest may still report on its join.
const lastReportWithin = 2 * time.Minute

// CreateRecordOf returns what the cloud needs in order to find mn's machine, or nil.
func CreateRecordOf(mn *v1alpha1.ManagedNode, now time.Time) *providers.CreateRecord {
	record := mn.Status.Machine
	switch {
	case record == nil && mn.DeletionTimestamp != nil:
		// A restored object has no record, and may own a machine all the same.
		return &providers.CreateRecord{Provisioned: true}
	case record == nil:
		return nil
	}
	out := &providers.CreateRecord{
		InstanceUID: record.InstanceUID, Handle: record.Handle, ProviderState: record.ProviderState, Gone: record.Gone != "",
		Provisioned: mn.Status.ProviderID != "" || record.Failure != "",
		Joining:     record.JoinedAt == nil || now.Sub(record.JoinedAt.Time) < lastReportWithin || mn.Spec.ControlPlane && record.PromotedAt == nil && record.RequestedAt != nil,
	}
	if record.RequestedAt != nil {
		out.Age = now.Sub(record.RequestedAt.Time)
	}
	return out
}

// Identities returns the keys by which mn's Node is recognized.
func Identities(mn *v1alpha1.ManagedNode) []string {
	if mn.Status.Machine == nil {
		return nil
	}
	return nodes.Identities(mn.Status.ProviderID, mn.Status.Machine.SystemUUID)
}

// NodeKeys returns the identities and the names of the Nodes that may concern mn.
func NodeKeys(mn *v1alpha1.ManagedNode, cloud providers.Observation) (identities, names []string) {
	identities = slices.Concat(Identities(mn), adoption.Identities(mn), nodes.Identities(cloud.PromisedID, ""))
	for _, m := range cloud.Machines {
		identities = append(identities, nodes.Identities(m.ProviderID, m.SystemUUID)...)
	}
	names = []string{cmp.Or(mn.Status.NodeName, spec.NodeName(mn))}
	if was := mn.Status.Predecessor; was != nil {
		names = append(names, was.NodeName)
	}
	slices.Sort(identities)
	return slices.Compact(identities), names
}

// Match finds the node's machine and its Node in an inventory, and records them.
func Match(in Inventory) *Observation {
	return (&Observation{Inventory: in, Stored: in.ManagedNode}).With(func(o *Observation) {
		if o.Status().MovesTo = ""; o.Role.Successor != nil {
			o.Status().MovesTo = o.Role.Successor.Name
		}
		if o.Role.Waits() {
			return
		}
		o.resolve()
		o.pickMachine()
		o.refuseForeignDisks()
		o.refuseUnprovenMove()
		o.recordMachine()
		o.findNodeToAdopt()
		o.findNode()
		o.recoverOrigin()
		o.recordDisks()
		o.recordHost()
		o.recordGPUs()
		if o.Node != nil {
			o.Status().KubernetesVersion = o.Node.Status.NodeInfo.KubeletVersion
		}
		o.expireForceDelete()
		if o.Machine != nil && !o.Deleting() {
			o.Report = guestreport.Parse(o.Machine.Report)
		}
	})
}

func (o *Observation) resolve() {
	if o.Group != nil {
		o.Resolved, o.SpecProblem = spec.Resolve(o.ManagedNode, o.Group)
	}
}

// nodesWhere returns each matching Node once.
func (o *Observation) nodesWhere(match func(*corev1.Node) bool) (found []*corev1.Node) {
	for i := range o.Nodes {
		node := &o.Nodes[i]
		if match(node) && !slices.ContainsFunc(found, func(other *corev1.Node) bool { return other.Name == node.Name }) {
			found = append(found, node)
		}
	}
	return found
}

func (o *Observation) nodesOf(identities []string) []*corev1.Node {
	return o.nodesWhere(func(node *corev1.Node) bool { return slices.Contains(identities, nodes.Identity(node)) })
}

// pickMachine says which of the tagged machines is the node's. Unless a resent create call explains that there are several, none is touched.
func (o *Observation) pickMachine() {
	machines, record := o.Cloud.Machines, o.MachineRecord()
	foreign := func(m *providers.Machine) bool { return m.InstanceUID != record.InstanceUID }
	switch {
	case record != nil && record.Resent && !slices.ContainsFunc(machines, foreign):
		o.pickAmongDuplicates()
	case len(machines) == 1:
		o.Machine = machines[0]
	case len(machines) > 1:
		var ids []string
		for _, m := range machines {
			ids = append(ids, m.ProviderID)
		}
		slices.Sort(ids)
		o.Cloud, o.CloudProblem = providers.Observation{}, problem.Stalledf(v1alpha1.ReasonAmbiguous,
			"Several machines have this node's ownership tag, so none is touched: %s. Delete all but one in the cloud", strings.Join(ids, ", "))
	}
}

func (o *Observation) pickAmongDuplicates() {
	for _, m := range o.Cloud.Machines {
		o.Duplicates = append(o.Duplicates, Duplicate{m, len(o.nodesOf(nodes.Identities(m.ProviderID, m.SystemUUID))) > 0})
	}
	recorded := func(d Duplicate) bool { return d.ProviderID == o.Status().ProviderID }
	preferences := []func(Duplicate) bool{recorded}
	// Once a machine has joined, or is being deleted, no other takes its place, even while it cannot be seen.
	if !o.Provisioned() || !o.joined() && !o.Leaving() {
		preferences = []func(Duplicate) bool{
			func(d Duplicate) bool { return d.HasNode },
			func(d Duplicate) bool { return recorded(d) && d.Power != providers.Broken },
			func(d Duplicate) bool { return d.Power != providers.Broken },
			recorded, func(Duplicate) bool { return true },
		}
	}
	for _, preferred := range preferences {
		if i := slices.IndexFunc(o.Duplicates, preferred); i >= 0 {
			o.Machine = o.Duplicates[i].Machine
			o.Duplicates = slices.Delete(o.Duplicates, i, i+1)
			return
		}
	}
}

// recordMachine brings status in line with what the cloud has.
func (o *Observation) recordMachine() {
	status, m := o.Status(), o.Machine
	if m == nil {
		if o.Provisioned() {
			o.MachineRecord().Gone = cmp.Or(o.MachineRecord().Gone, o.Cloud.Gone)
		}
		return
	}
	if o.MachineRecord() == nil || o.MachineRecord().InstanceUID != m.InstanceUID {
		// The object was restored or applied again, and takes its machine back.
		status.Machine = &v1alpha1.MachineRecord{InstanceUID: m.InstanceUID}
	}
	record := o.MachineRecord()
	record.Scope, record.SystemUUID, record.ProviderState, record.Handle = o.Cloud.Scope, m.SystemUUID, m.ProviderState, ""
	if record.Resizing, record.Disks, record.Gone = m.Resizing, m.Disks, ""; record.Origin != nil && m.ImageID != "" {
		record.Origin.ImageID = m.ImageID
	}
	if o.trackSpot(); m.Power == providers.Running {
		o.stamp(&record.StartedAt)
		record.Failure, record.PromisedID = "", ""
	}
	if m.Wiped {
		o.stamp(&record.JoinedAt)
	}
	if m.Wiped && o.Promoting() {
		o.stamp(&record.PromotedAt)
	}
	// Until it starts, the machine may still be growing to the size that it was admitted with.
	if o.started() || o.joined() || status.Size == nil {
		known := cmp.Or(status.Size, &v1alpha1.ActualSize{})
		status.Size = ActualSize(v1alpha1.Size{
			VCPUs: cmp.Or(m.Size.VCPUs, known.VCPUs), MemorySizeInMb: cmp.Or(m.Size.MemorySizeInMb, known.MemorySizeInMb),
			DiskSizeInMb: cmp.Or(m.Size.DiskSizeInMb, known.DiskSizeInMb),
		})
	}
	status.ProviderID, status.MachineType, status.Zone, status.Location = m.ProviderID, m.Flavor, m.Zone, m.Location
	// A cloud may report a flavor under another name than it was requested by.
	if origin := record.Origin; origin != nil && origin.Fit.Given.VCPUs == m.Size.VCPUs && origin.Fit.Given.MemorySizeInMb == m.Size.MemorySizeInMb {
		status.MachineType = cmp.Or(origin.Fit.Flavor, m.Flavor)
	}
}

// recordGPUs keeps what is recorded while the spec asks for other GPUs than the machine has.
func (o *Observation) recordGPUs() {
	if o.Resolved == nil || o.MachineRecord() == nil {
		return
	}
	status, offerings := o.Status(), o.Group.Status.Offerings
	i := slices.IndexFunc(offerings, func(f v1alpha1.Offering) bool { return f.Name == status.MachineType })
	switch asked := o.Resolved.GPUs.Count > 0; {
	case i >= 0 && (asked || offerings[i].OnRequest):
		status.GPUs = offerings[i].GPUs
	case asked && o.builtFields()[spec.FieldGPUs] == o.Resolved.Fields[spec.FieldGPUs]:
		status.GPUs = o.Resolved.GPUs
	}
}

// LegacyOwnedNodes returns the Nodes that kubernetes-vmware-autoscaler gave an ownerReference to this object.
func (o *Observation) LegacyOwnedNodes() []*corev1.Node {
	return o.nodesWhere(func(node *corev1.Node) bool { return nodes.LegacyOwner(node) == o.Owner.Name })
}

// expectsMachine reports whether a machine must be adopted, so that none may be created.
func (o *Observation) expectsMachine() bool {
	return o.MachineRecord() == nil && (o.ManagedNode.Spec.ProviderID != "" || o.Status().Predecessor != nil)
}

func (o *Observation) findNodeToAdopt() {
	if o.Status().Predecessor = adoption.PredecessorOf(o.ManagedNode, len(o.LegacyOwnedNodes()) > 0); o.expectsMachine() {
		all := o.nodesWhere(func(*corev1.Node) bool { return true })
		o.NodeToAdopt, o.AdoptionProblem = adoption.Source(o.ManagedNode, o.Group != nil && o.Group.Spec.AllowAdoption, o.Others, all)
	}
}

func (o *Observation) findNode() {
	name, identities := cmp.Or(o.Status().NodeName, spec.NodeName(o.ManagedNode)), Identities(o.ManagedNode)
	ours := o.nodesOf(identities)
	// Of several Nodes that claim the machine, only the name can single one out.
	if i := slices.IndexFunc(ours, func(node *corev1.Node) bool { return len(ours) == 1 || node.Name == name }); i >= 0 {
		o.Node, o.Status().NodeName = ours[i], ours[i].Name
		o.stamp(&o.MachineRecord().JoinedAt)
		return
	}
	named := o.nodesWhere(func(node *corev1.Node) bool { return node.Name == name && !o.Capabilities().PicksNames() })
	annotated := o.nodesWhere(func(node *corev1.Node) bool { return node.Annotations[v1alpha1.OwnerAnnotation] == o.Owner.String() })
	if others := slices.DeleteFunc(append(named, annotated...), func(node *corev1.Node) bool { return slices.Contains(ours, node) }); len(others) > 0 {
		o.ConflictingNode = others[0]
	}
	// Others may have finalizers on a Node, so one that is being deleted counts as gone.
	if lost := o.nodesOf(nodes.Identities(o.Cloud.PromisedID, "")); o.reclaimed() && !o.Provisioned() && len(lost) > 0 && lost[0].DeletionTimestamp == nil {
		o.LostNode = lost[0]
	}
}

// reclaimed reports whether a cloud that reuses Node names confirms that the machine is gone.
// A Node that outlives such a machine keeps the next machine with its name from joining.
func (o *Observation) reclaimed() bool {
	return o.Capabilities().PicksNames() && o.MachineRecord() != nil && o.CloudProblem == nil && !o.Cloud.Busy && o.Machine == nil
}

// recoverOrigin completes the record of a machine that was found and not created: from its Node, or else from the spec.
func (o *Observation) recoverOrigin() {
	m, record, mn := o.Machine, o.MachineRecord(), o.ManagedNode
	if m == nil || record.RequestedAt != nil {
		return
	}
	if o.Node != nil && !o.Capabilities().PicksNames() && o.Node.Name != spec.NodeName(mn) {
		mn.Status.KeptName = o.Node.Name
	}
	reported := addressesOf(m)
	known := slices.Concat(m.Declared, reported)
	if record.Origin == nil && o.Node != nil {
		known = slices.Concat(m.Declared, nodes.Addresses(o.Node), reported)
		record.Origin, record.StaticAddresses = nodes.Origin(o.Node), nodes.DeclaredAddresses(o.Node)
	}
	if record.Origin != nil {
		known = record.StaticAddresses
	}
	if o.Resolved != nil && o.Resolved.NeedsAllocation() && len(mn.Status.PoolAddresses) == 0 {
		mn.Status.PoolAddresses = addresses.TakeBack(o.Resolved, known)
		o.resolve()
	}
	switch {
	case record.Origin != nil || o.Resolved == nil:
	case m.Adopted:
		record.Origin, record.StaticAddresses = drift.Adopted(mn, o.Resolved, o.Node, reported)
	default:
		record.Origin, record.StaticAddresses = drift.NewOrigin(o.Resolved), o.Resolved.StaticAddresses()
		if o.Group.Flavors && m.Size.VCPUs >= o.Resolved.Size.VCPUs && m.Size.MemorySizeInMb >= o.Resolved.Size.MemorySizeInMb {
			record.Origin.Fit = v1alpha1.Fit{Asked: o.Resolved.Size, Flavor: m.Flavor, Given: m.Size}
		}
	}
}

func addressesOf(m *providers.Machine) (all []string) {
	for _, addr := range m.Addresses {
		all = append(all, addr.String())
	}
	return all
}
