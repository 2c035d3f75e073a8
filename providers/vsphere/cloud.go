package vsphere

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// cloud is one group's view of a vCenter.
type cloud struct {
	spec    v1alpha1.VSphere
	session *session
	// cached is the inventory as last resolved, or nil.
	cached atomic.Pointer[inventory]
}

var (
	_ providers.Cloud        = (*cloud)(nil)
	_ providers.Bootstrapper = (*cloud)(nil)
	_ providers.PowerManager = (*cloud)(nil)
	_ providers.Adopter      = (*cloud)(nil)
)

func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, err error) {
	err = c.session.do(ctx, "read the inventory", func(conn *conn) error {
		info.Scope = conn.ServiceContent.About.InstanceUuid
		c.cached.Store(nil)
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		if _, err := c.source(ctx, conn, inv); err != nil {
			return err
		}
		if _, err := c.customization(ctx, conn); err != nil {
			return err
		}
		for _, place := range inv.placements {
			if _, err := usableDatastores(ctx, conn, place); err != nil {
				return err
			}
			if _, err := inv.resolveNetworks(ctx, conn, place, networks); err != nil {
				return err
			}
		}
		return nil
	})
	return info, err
}

func (c *cloud) List(ctx context.Context, cluster string, _ []string) (owners []providers.Owner, err error) {
	err = c.session.do(ctx, "list VMs", func(conn *conn) error {
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		var found []types.ObjectContent
		nameOption := fmt.Sprintf("config.extraConfig[%q]", keyName)
		if err := retrieveAll(ctx, conn, inv.folder, []string{kindVM}, []string{"config.instanceUuid", nameOption}, &found); err != nil {
			return err
		}
		for _, object := range found {
			owner, instance := providers.Owner{Cluster: cluster}, ""
			if err := expiredIn(object); err != nil {
				return err
			}
			for _, property := range object.PropSet {
				switch value := property.Val.(type) {
				case string:
					instance = value
				case types.OptionValue:
					owner.Name, _ = value.Value.(string)
				}
			}
			if instance == instanceUUID(owner) {
				owners = append(owners, owner)
			}
		}
		return nil
	})
	return owners, err
}
