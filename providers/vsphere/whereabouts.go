package vsphere

import (
	"context"
	"net/url"

	"github.com/vmware/govmomi/vim25/mo"
)

// whereabouts holds, by ID, the folder that a VM is in and the template that it is being cloned from.
type providerState struct{ folder, template string }

func (w providerState) String() string {
	values := url.Values{}
	for key, id := range map[string]string{"folder": w.folder, "template": w.template} {
		if id != "" {
			values.Set(key, id)
		}
	}
	return values.Encode()
}

func parseProviderState(text string) providerState {
	values, _ := url.ParseQuery(text) // What cannot be read is not known.
	return providerState{folder: values.Get("folder"), template: values.Get("template")}
}

// confirmAbsence fails unless the places that could hold a VM can be seen: the
// group's folder, and the one that it was last in, unless that has been deleted.
func (c *cloud) confirmAbsence(ctx context.Context, conn *conn, last providerState) error {
	if _, err := c.findScope(ctx, conn); err != nil || last.folder == "" {
		return err
	}
	var folder mo.Folder
	if err := conn.properties().RetrieveOne(ctx, ref{Type: "Folder", Value: last.folder}, []string{"childType"}, &folder); !isGone(err) {
		return err
	}
	return nil
}
