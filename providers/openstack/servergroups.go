package openstack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nova"
)

// serverGroup stands for a spread group. It is created for its first member, and deleted after its last.
type serverGroup struct {
	ID      string   `json:"id,omitempty"`
	Name    string   `json:"name"`
	Policy  string   `json:"policy"`
	Members []string `json:"members,omitempty"`
}

// serverGroupName is the group's ownership tag, since it has nothing else to hold one.
func serverGroupName(req providers.CreateRequest) string {
	return "managednode." + nova.Digest(providers.Owner{Cluster: req.Owner.Cluster})[:12] + "." + string(req.Spread.Group)
}

// serverGroups returns those of one name, the fullest first. Their list has no links, so it is read until a page is empty.
func (c *cloud) serverGroups(ctx context.Context, name string) (all []serverGroup, _ error) {
	for {
		page, err := list[serverGroup](ctx, c.client, compute, "os-server-groups", "server_groups", url.Values{"offset": {strconv.Itoa(len(all))}})
		if err != nil {
			return nil, err
		} else if len(page) == 0 || slices.ContainsFunc(all, func(g serverGroup) bool { return g.ID == page[0].ID }) {
			break
		}
		all = append(all, page...)
	}
	slices.SortFunc(all, func(a, b serverGroup) int { return cmp.Or(len(b.Members)-len(a.Members), cmp.Compare(a.ID, b.ID)) })
	return slices.DeleteFunc(all, func(g serverGroup) bool { return g.Name != name }), nil
}

// findServerGroup returns the one for the request, which has no ID if it has yet to be created. The members in leaving do not count.
func (c *cloud) findServerGroup(ctx context.Context, req providers.CreateRequest, leaving []server) (serverGroup, error) {
	want := serverGroup{Name: serverGroupName(req), Policy: "soft-anti-affinity"}
	if req.Spread.IsRequired() {
		want.Policy = "anti-affinity"
	}
	groups, err := c.serverGroups(ctx, want.Name)
	stays := func(id string) bool { return !slices.ContainsFunc(leaving, func(s server) bool { return s.ID == id }) }
	for _, g := range groups {
		if g.Policy == want.Policy {
			return g, nil
		} else if slices.ContainsFunc(g.Members, stays) {
			return g, providers.Invalidf(v1alpha1.ReasonInvalidSpec,
				"spec.spread.required: the server group %s has the policy %s, which Nova cannot change; use the value that its other members have, or another spread group", g.Name, g.Policy)
		}
	}
	return want, err
}

// ensureServerGroup returns its ID. The caller holds c.spreading until its server is a member.
func (c *cloud) ensureServerGroup(ctx context.Context, req providers.CreateRequest) (string, error) {
	g, err := c.findServerGroup(ctx, req, nil)
	if err == nil && g.ID == "" {
		err = c.do(ctx, call{what: "create a server group", service: compute, path: "os-server-groups", key: "server_group", body: g, into: &g, creates: true})
	}
	return g.ID, err
}
