package huawei

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/managednode/operator/api/v1alpha1"
)

// projectID is known once findProject has succeeded, which it has before any call to a project's service.
func (c *client) projectID() string { return cmp.Or(c.project, value(c.foundProject.Load())) }

func (c *client) scope() string { return c.region + "/" + c.projectID() + "/" + c.cluster }

// findProject asks IAM for the project that is named after the region, if the group names none.
func (c *client) findProject(ctx context.Context) error {
	if c.projectID() != "" {
		return nil
	}
	reply, err := call(ctx, c, iamService, getter[struct {
		lookupReply
		Projects []struct {
			ID   string `json:"id"`
			Name string `json:"name"`
		} `json:"projects"`
	}]("/v3/projects", parameters{Name: &c.region}))
	switch {
	case errors.Is(err, errNoEndpoint):
		return invalid(v1alpha1.ReasonInvalidSpec, "projectID", "it cannot be looked up, because IAM's address is not known; set it, or endpoints.iam")
	case hasStatus(err, http.StatusForbidden):
		return invalid(v1alpha1.ReasonInvalidSpec, "projectID", "it cannot be looked up, because the credentials may not list projects; set it")
	case err != nil:
		return classify("look up the project of "+c.region, err)
	}
	for _, p := range reply.Projects {
		if p.Name == c.region && p.ID != "" {
			c.foundProject.Store(&p.ID)
			return nil
		}
	}
	return invalid(v1alpha1.ReasonInvalidSpec, "projectID", "the account has no project named %s; correct the region, or set this field", c.region)
}
