package vsphere

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/tags"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// findTags returns the IDs of the group's tags.
func (c *cloud) findTags(ctx context.Context, conn *conn) (ids []string, err error) {
	if len(c.spec.Tags) == 0 {
		return nil, nil
	}
	err = c.session.withTags(ctx, conn, func(m *tags.Manager) error {
		categories, err := m.GetCategories(ctx)
		if err != nil {
			return err
		}
		ids = make([]string, len(c.spec.Tags))
		var checks []func() error
		for i := range ids {
			checks = append(checks, func() (err error) { ids[i], err = c.findTag(ctx, m, categories, i); return err })
		}
		return providers.CheckAll(checks...)
	})
	return ids, err
}

func (c *cloud) findTag(ctx context.Context, m *tags.Manager, categories []tags.Category, i int) (string, error) {
	var names []string
	wanted, field := c.spec.Tags[i], fmt.Sprintf("tags[%d]", i)
	j := slices.IndexFunc(categories, func(c tags.Category) bool { return c.Name == wanted.Category })
	if j < 0 {
		for _, category := range categories {
			names = append(names, category.Name)
		}
		return "", invalid(v1alpha1.ReasonInvalidPlacement, field, "there is no tag category %q. Create it in vCenter%s", wanted.Category, message.Suggest(wanted.Category, names))
	}
	if err := checkCategory(categories[j], c.spec.Tags, i); err != nil {
		return "", err
	}
	candidates, err := m.GetTagsForCategory(ctx, categories[j].ID)
	if err != nil {
		return "", err
	}
	for _, tag := range candidates {
		if names = append(names, tag.Name); tag.Name == wanted.Name {
			return tag.ID, nil
		}
	}
	return "", invalid(v1alpha1.ReasonInvalidPlacement, field, "there is no tag %q in the category %q. Create it in vCenter%s", wanted.Name, wanted.Category, message.Suggest(wanted.Name, names))
}

// checkCategory refuses all[i] if vCenter would not attach it to a VM that has the tags before it.
func checkCategory(category tags.Category, all []v1alpha1.VSphereTag, i int) error {
	field := fmt.Sprintf("tags[%d]", i)
	// No types means all types. A type may have a prefix, as in urn:vim25:VirtualMachine.
	if kinds := category.AssociableTypes; len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasSuffix(kind, kindVM) }) {
		return invalid(v1alpha1.ReasonInvalidPlacement, field, "the category %q is not for virtual machines. Add that object type to it in vCenter", category.Name)
	}
	for _, earlier := range all[:i] {
		if category.Cardinality == "SINGLE" && earlier.Category == category.Name && earlier.Name != all[i].Name {
			return invalid(v1alpha1.ReasonInvalidPlacement, field, "the category %q allows one tag per VM. Remove %q or %q", category.Name, earlier.Name, all[i].Name)
		}
	}
	return nil
}

func (c *cloud) attachTags(ctx context.Context, conn *conn, ids []string, target ref) error {
	if len(ids) == 0 {
		return nil
	}
	err := c.session.withTags(ctx, conn, func(m *tags.Manager) error {
		for _, id := range ids {
			if err := m.AttachTag(ctx, id, target); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		c.cached.Store(nil) // A tag may have been recreated with another ID.
	}
	return err
}

func (s *session) withTags(ctx context.Context, c *conn, f func(*tags.Manager) error) error {
	err := s.withREST(ctx, c, func(client *rest.Client) error { return f(tags.NewManager(client)) })
	if hasStatus(err, http.StatusForbidden) {
		return providers.Errorf(providers.Unauthorized, "cannot tag the VM: the account lacks a privilege. Grant it InventoryService.Tagging.AttachTag and ObjectAttachable")
	}
	return err
}

// hasStatus matches on the text, since the tags package flattens the errors that it wraps.
func hasStatus(err error, status int) bool {
	return err != nil && strings.HasSuffix(err.Error(), fmt.Sprintf(": %d %s", status, http.StatusText(status)))
}
