package vsphere

import (
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// appearsWithin bounds how long after we began to send a clone vCenter may still accept it.
const appearsWithin = 2 * callTimeout

var capabilities = providers.Capabilities{
	Boot:          providers.BootAfterCreate,
	PowerControl:  true,
	ReportCommand: `vmware-rpctool "info-set ` + guestReport + ` $1" || vmtoolsd --cmd "info-set ` + guestReport + ` $1"`,
	// Sending again soon is safe, because a folder refuses a second VM of the same name.
	ResendAfter:   3 * time.Second,
	AppearsWithin: appearsWithin,
}

func describe(spec v1alpha1.Provider) (providers.Description, bool) {
	v := spec.VSphere
	if v == nil {
		return providers.Description{}, false
	}
	var zones []string
	for _, zone := range v.Zones {
		zones = append(zones, string(zone.Name))
	}
	flag := map[bool]string{true: "true"}
	return providers.Description{
		Capabilities: capabilities,
		Secrets:      []string{string(v.CredentialsSecret)},
		Zones:        zones,
		Settings: []providers.Setting{
			{Name: "provider.vsphere.template", Value: string(v.Template), Image: true},
			{Name: "provider.vsphere.linkedClone", Value: flag[v.LinkedClone]},
			{Name: "provider.vsphere.customizationSpec", Value: v.CustomizationSpec},
		},
	}, true
}
