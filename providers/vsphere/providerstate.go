package vsphere

import (
	"net/url"
)

// providerState holds, by ID, the folder that a VM is in and the template that it is being cloned from.
type providerState struct{ folder, template string }

func (s providerState) String() string {
	values := url.Values{}
	for key, id := range map[string]string{"folder": s.folder, "template": s.template} {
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
