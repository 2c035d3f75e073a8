package vsphere

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/message"
)

// datacenter is a group's datacenter, with the names of the objects that have been read.
type datacenter struct {
	tree
	mo.Datacenter
}

// findDatacenter reads the names of all folders, and of the datacenter's objects of the given kinds.
func (c *cloud) findDatacenter(ctx context.Context, conn *conn, kinds ...string) (*datacenter, error) {
	dc := &datacenter{tree: tree{root: conn.ServiceContent.RootFolder, entities: map[ref]entity{}}}
	if err := dc.read(ctx, conn, dc.root, kindFolder, kindDatacenter); err != nil {
		return nil, err
	}
	name := string(c.spec.Datacenter)
	self, err := dc.one(dc.find(name, dc.root, kindDatacenter), v1alpha1.ReasonInvalidPlacement, "datacenter", name, dc.root, kindDatacenter)
	if err != nil {
		return nil, err
	}
	if err := conn.properties().RetrieveOne(ctx, self, []string{"vmFolder", "hostFolder", "datastoreFolder", "networkFolder"}, &dc.Datacenter); err != nil {
		return nil, err
	}
	if len(kinds) == 0 {
		return dc, nil
	}
	return dc, dc.read(ctx, conn, self, kinds...)
}

// read adds the objects of the given kinds below container.
func (t *tree) read(ctx context.Context, conn *conn, container ref, kinds ...string) error {
	// A vApp is listed in a VM folder as well as in a pool, and its VMs have no other parent.
	inVApps := []types.PropertySpec{{Type: kindVM, PathSet: []string{"parentVApp"}}, {Type: "VirtualApp", PathSet: []string{"parentFolder"}}}
	if slices.Contains(kinds, kindVM) {
		kinds = append([]string{"VirtualApp"}, kinds...)
	}
	var found []types.ObjectContent
	if err := retrieveAll(ctx, conn, container, kinds, []string{"name", "parent"}, &found, inVApps...); err != nil {
		return err
	}
	for _, content := range found {
		if err := expiredIn(content); err != nil {
			return err
		}
		var e entity
		for _, property := range content.PropSet {
			switch value := property.Val.(type) {
			case string:
				e.name = value
			case ref:
				if property.Name == "parent" {
					e.parents = slices.Insert(e.parents, 0, value)
				} else {
					e.parents = append(e.parents, value)
				}
			}
		}
		if e.name != "" {
			t.entities[content.Obj] = e
		}
	}
	return nil
}

// expiredIn returns the fault of an ended session, which vCenter reports for each property and not for the call.
func expiredIn(content types.ObjectContent) error {
	for _, missing := range content.MissingSet {
		if _, expired := missing.Fault.Fault.(*types.NotAuthenticated); expired {
			return soap.WrapVimFault(missing.Fault.Fault)
		}
	}
	return nil
}

// one returns an error about field unless exactly one object was found for name. An empty name asks for the default.
// The error suggests objects of the kinds below base.
func (t *tree) one(found []ref, reason, field, name string, base ref, kinds ...string) (ref, error) {
	switch {
	case len(found) == 1:
		return found[0], nil
	case name == "" && len(found) == 0:
		return ref{}, invalid(reason, field, "the datacenter has no default. Set this field")
	case name == "":
		return ref{}, invalid(reason, field, "the datacenter has several (%s). Set this field to one of them", t.describe(found))
	case len(found) == 0:
		return ref{}, invalid(reason, field, "%q was not found. Correct the name, or give the account access to it%s", name, message.Suggest(name, t.spelledLike(name, base, kinds)))
	}
	return ref{}, invalid(reason, field, "%q matches more than one object (%s). Use its full path", name, t.describe(found))
}

// findFolder prefers a path from the datacenter's VM folder to a name further down.
func (dc *datacenter) findFolder(name string) (ref, error) {
	if path.Clean(name) == "." {
		return dc.VmFolder, nil
	}
	var found []ref
	if !path.IsAbs(name) {
		found = dc.find("./"+name, dc.VmFolder, kindFolder)
	}
	if len(found) == 0 {
		found = dc.find(name, dc.VmFolder, kindFolder)
	}
	folder, err := dc.one(found, v1alpha1.ReasonInvalidPlacement, "folder", name, dc.VmFolder, kindFolder)
	if err != nil {
		return ref{}, err
	}
	if _, below := dc.ancestor(folder, func(r ref) bool { return r == dc.VmFolder }); !below {
		return ref{}, invalid(v1alpha1.ReasonInvalidPlacement, "folder", "%s is not a VM folder of the datacenter. Use one below %s", name, dc.path(dc.VmFolder))
	}
	return folder, nil
}

// findTemplate looks in other datacenters too, if name is an absolute path or an ID.
func (dc *datacenter) findTemplate(ctx context.Context, conn *conn, name string) (ref, error) {
	found := dc.find(name, dc.VmFolder, kindVM)
	if len(found) == 0 && (path.IsAbs(name) || object.ReferenceFromString(name) != nil) {
		if err := dc.read(ctx, conn, dc.root, kindVM); err != nil {
			return ref{}, err
		}
		found = dc.find(name, dc.VmFolder, kindVM)
	}
	return dc.one(found, v1alpha1.ReasonInvalidTemplate, "template", name, dc.VmFolder, kindVM)
}

// findPool accepts a cluster or a standalone host, and returns its root pool.
func (dc *datacenter) findPool(field, name string) (ref, error) {
	text := cmp.Or(name, "*/Resources")
	found, err := dc.one(dc.find(text, dc.HostFolder, kindPool, kindCompute), v1alpha1.ReasonInvalidPlacement, field, name, dc.HostFolder, kindPool, kindCompute)
	if err != nil || kindOf(found) == kindPool {
		return found, err
	}
	var pools []ref
	for r, e := range dc.entities {
		if kindOf(r) == kindPool && slices.Contains(e.parents, found) {
			pools = append(pools, r)
		}
	}
	return dc.one(pools, v1alpha1.ReasonInvalidPlacement, field, name, dc.HostFolder)
}

// findStorage finds a datastore cluster or a datastore.
func (dc *datacenter) findStorage(field, name string) (ref, error) {
	if name == "" {
		return dc.one(dc.find("*", dc.DatastoreFolder, kindDatastore), v1alpha1.ReasonInvalidPlacement, field, name, dc.DatastoreFolder)
	}
	return dc.one(dc.find(name, dc.DatastoreFolder, kindDatastoreCluster, kindDatastore), v1alpha1.ReasonInvalidPlacement, field, name,
		dc.DatastoreFolder, kindDatastoreCluster, kindDatastore)
}

// retrieveAll reads properties of every object of the given kinds below root.
func retrieveAll[T any](ctx context.Context, conn *conn, root ref, kinds, properties []string, into *[]T, more ...types.PropertySpec) error {
	container, err := view.NewManager(conn.Client).CreateContainerView(ctx, root, kinds, true)
	if err != nil {
		return err
	}
	defer func() { _ = container.Destroy(ctx) }() // At worst the view ends with the session.
	return container.Retrieve(ctx, kinds, properties, into, more...)
}
