package vsphere

import (
	"context"
	"net/http"
	"strings"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/vcenter"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// libraryPrefix makes a template's name mean LIBRARY/ITEM, unless a VM has that very name.
const libraryPrefix = "library:"

// findTemplate resolves a library item to the template that backs it, which is cloned as any other.
// Deploying the item itself could not set the ownership tag in the same call.
func (c *cloud) findTemplate(ctx context.Context, conn *conn, dc *datacenter, name string) (ref, error) {
	path, inLibrary := strings.CutPrefix(name, libraryPrefix)
	if !inLibrary || len(dc.find(name, dc.VmFolder, kindVM)) > 0 {
		return dc.findTemplate(ctx, conn, name)
	}
	var id string
	err := c.session.withREST(ctx, conn, func(client *rest.Client) (err error) {
		id, err = libraryTemplate(ctx, client, path)
		return err
	})
	if hasStatus(err, http.StatusForbidden) {
		return ref{}, providers.Errorf(providers.Unauthorized, "cannot read the content library: the account lacks a privilege. Give it the role Read-only as a global permission")
	} else if err != nil {
		return ref{}, err
	}
	return dc.findTemplate(ctx, conn, ref{Type: kindVM, Value: id}.String())
}

func libraryTemplate(ctx context.Context, client *rest.Client, path string) (string, error) {
	refuse := func(format string, args ...any) (string, error) {
		return "", invalid(v1alpha1.ReasonInvalidTemplate, "template", format, args...)
	}
	libraryName, itemName, _ := strings.Cut(path, "/")
	if libraryName == "" || itemName == "" {
		return refuse("write an item of a content library as %sLIBRARY/ITEM", libraryPrefix)
	}
	manager := library.NewManager(client)
	libraries, err := manager.FindLibrary(ctx, library.Find{Name: libraryName})
	if err != nil {
		return "", err
	} else if len(libraries) != 1 {
		var names []string
		all, _ := manager.GetLibraries(ctx) // Without them, nothing is suggested.
		for _, l := range all {
			names = append(names, l.Name)
		}
		return refuse("%d content libraries are named %q. Correct the name, or give the account access to it%s", len(libraries), libraryName, message.Suggest(libraryName, names))
	}
	items, err := manager.FindLibraryItems(ctx, library.FindItem{LibraryID: libraries[0], Name: itemName})
	if err != nil {
		return "", err
	} else if len(items) != 1 {
		var names []string
		all, _ := manager.GetLibraryItems(ctx, libraries[0])
		for _, item := range all {
			names = append(names, item.Name)
		}
		return refuse("the content library %q has no item %q. Correct the name%s", libraryName, itemName, message.Suggest(itemName, names))
	}
	item, err := manager.GetLibraryItem(ctx, items[0])
	if err != nil {
		return "", err
	} else if item.Type != library.ItemTypeVMTX {
		return refuse("the library item %q has the type %s. Deploy it once, and clone that VM to the library as a VM template", itemName, item.Type)
	}
	info, err := vcenter.NewManager(client).GetLibraryTemplateInfo(ctx, item.ID)
	if err != nil {
		return "", err
	} else if info.VmTemplate == "" {
		return refuse("the library item %q has no content on this vCenter. Synchronize it", itemName)
	}
	return info.VmTemplate, nil
}
