package vsphere

import (
	"crypto/tls"
	"errors"
	"reflect"
	"strings"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// invalid returns an error about a field of the group's vSphere settings.
var invalid = message.Path("spec.provider.vsphere").Invalidf

// faultOf returns the fault with which vCenter answered, or nil if it did not answer.
func faultOf(err error) (f types.BaseMethodFault, text string) {
	fault.In(err, func(found types.BaseMethodFault, localized string, _ []types.LocalizableMessage) bool {
		f, text = found, localized
		return true
	})
	if f == nil {
		return nil, ""
	}
	if text == "" && soap.IsSoapFault(err) {
		text = soap.ToSoapFault(err).String
	}
	if name := reflect.Indirect(reflect.ValueOf(f)).Type().Name(); !strings.Contains(text, name) {
		text = strings.TrimSpace(text + " (" + name + ")")
	}
	return f, text
}

// classify turns a govmomi error into a *providers.Error. what completes "cannot ...".
func classify(what string, err error) error {
	if err == nil {
		return nil
	}
	if all := providers.Split(err); len(all) > 1 {
		var classified error
		for _, item := range all {
			classified = providers.Combine(classified, classify(what, item))
		}
		return classified
	}
	if typed, ok := errors.AsType[*providers.Error](err); ok {
		return typed
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return invalid(v1alpha1.ReasonInvalidServer, "server", "cannot %s: %v. Set caBundle or thumbprint", what, untrusted.Err)
	}
	f, text := faultOf(err)
	switch f := f.(type) {
	case nil:
		if soap.IsSoapFault(err) {
			return providers.Errorf(providers.Failed, "cannot %s: %v", what, err)
		}
		return providers.Errorf(providers.Unavailable, "cannot %s: %v. Check that vCenter is up and reachable", what, err)
	case *types.NotAuthenticated:
		return providers.Errorf(providers.Unavailable, "cannot %s: vCenter keeps ending the session. Check that vCenter is healthy", what)
	case types.BaseNoPermission:
		return providers.Errorf(providers.Unauthorized, "cannot %s: the account lacks %s. Grant it", what, missingPrivileges(f.GetNoPermission()))
	case *types.ManagedObjectNotFound:
		return providers.Errorf(providers.NotFound, "cannot %s: %s no longer exists", what, f.Obj)
	case types.BaseInsufficientResourcesFault, *types.NoDiskSpace:
		return providers.Errorf(providers.OutOfCapacity, "cannot %s: %s. Free some capacity, or request less", what, text)
	case *types.DuplicateName:
		return nameConflict(f.Name)
	}
	return providers.Errorf(providers.Failed, "cannot %s: %s. See vCenter's task list for details", what, text)
}

func missingPrivileges(f *types.NoPermission) string {
	var missing []string
	if f.PrivilegeId != "" && f.Object != nil {
		missing = append(missing, f.PrivilegeId+" on "+f.Object.String())
	}
	for _, m := range f.MissingPrivileges {
		missing = append(missing, strings.Join(m.PrivilegeIds, ", ")+" on "+m.Entity.String())
	}
	if len(missing) == 0 {
		return strings.TrimSpace("a privilege " + f.PrivilegeId)
	}
	return strings.Join(missing, " and ")
}

func nameConflict(name string) error {
	return providers.Invalidf(v1alpha1.ReasonNameConflict,
		"the folder already has a VM named %s that does not belong to this ManagedNode. Rename that VM, or create the ManagedNode under another name", name)
}

func isGone(err error) bool { return fault.Is(err, &types.ManagedObjectNotFound{}) }
