// Package all lists the providers. It is the only package that names each cloud.
package all

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/aws"
	"github.com/managednode/operator/providers/bizfly"
	"github.com/managednode/operator/providers/huawei"
	"github.com/managednode/operator/providers/libvirt"
	"github.com/managednode/operator/providers/openstack"
	"github.com/managednode/operator/providers/vsphere"
)

// Factories has one item for each kind of cloud.
var Factories = []providers.Factory{
	vsphere.Factory,
	bizfly.Factory,
	huawei.Factory,
	libvirt.Factory,
	openstack.Factory,
	aws.Factory,
}

// Describe is the providers.Describer of all of them.
func Describe(spec v1alpha1.Provider) (providers.Description, bool) {
	for _, f := range Factories {
		if description, ok := f.Describe(spec); ok {
			return description, true
		}
	}
	return providers.Description{}, false
}
