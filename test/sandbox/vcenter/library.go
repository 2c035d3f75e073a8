package vcenter

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/vcenter"
)

// AddLibrary makes a content library with a copy of Template as the VM template item, and an OVF item named appliance.
func (s *Server) AddLibrary(ctx context.Context, name, item string) error {
	client := rest.NewClient(s.Admin)
	finder, err := s.Finder(ctx)
	if err := errors.Join(err, client.Login(ctx, url.UserPassword(AdminUsername, AdminPassword))); err != nil {
		return err
	}
	datastore, errDatastore := finder.Datastore(ctx, Datastore)
	source, errSource := finder.VirtualMachine(ctx, Template)
	folder, errFolder := finder.DefaultFolder(ctx)
	pool, errPool := finder.ResourcePool(ctx, Pool)
	if err := errors.Join(errDatastore, errSource, errFolder, errPool); err != nil {
		return err
	}
	libraries := library.NewManager(client)
	id, err := libraries.CreateLibrary(ctx, library.Library{Name: name, Type: "LOCAL", Storage: []library.StorageBacking{{DatastoreID: datastore.Reference().Value, Type: "DATASTORE"}}})
	if err != nil {
		return err
	}
	itemID, err := vcenter.NewManager(client).CreateTemplate(ctx, vcenter.Template{
		Library: id, Name: item, SourceVM: source.Reference().Value, Placement: &vcenter.Placement{Folder: folder.Reference().Value, ResourcePool: pool.Reference().Value},
	})
	if err != nil {
		return err
	}
	backing, err := finder.VirtualMachine(ctx, item)
	if err != nil {
		return err
	}
	inject(s, &s.faults.libraryTemplates, itemID, backing.Reference().Value)
	_, err = libraries.CreateLibraryItem(ctx, library.Item{LibraryID: id, Name: "appliance", Type: library.ItemTypeOVF})
	return err
}

// describeLibraryTemplate answers the one request for which the simulator leaves out the item's template. It reports whether r is that.
func (s *Server) describeLibraryTemplate(w http.ResponseWriter, r *http.Request) bool {
	var template string
	s.locked(func() { template = s.faults.libraryTemplates[path.Base(r.URL.Path)] })
	if template == "" || r.Method != http.MethodGet || !strings.HasPrefix(r.URL.Path, "/rest/vcenter/vm-template/library-items/") {
		return false
	}
	_ = json.NewEncoder(w).Encode(map[string]vcenter.TemplateInfo{"value": {VmTemplate: template}}) // The caller notices a broken connection.
	return true
}
