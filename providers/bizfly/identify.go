package bizfly

import (
	"context"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Identify implements providers.Cloud.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	identify := c.identifyImage
	if kind == v1alpha1.ReferenceNetwork {
		identify = c.identifyNetwork
	}
	id, aliases, err := identify(ctx, name)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	return v1alpha1.Reference{Kind: kind, Name: name, ID: id, Aliases: distinct(aliases)}, nil
}

func (s *session) identifyNetwork(ctx context.Context, name string) (id string, aliases []string, err error) {
	all, err := s.listVPCs(ctx)
	if err != nil {
		return "", nil, err
	}
	found, err := findVPC(all, name, "spec.networks[]")
	return found.ID, vpcFinder.Aliases(all, found), err
}

// identifyImage gives only exact versions as aliases, because a minor version moves on to the next patch.
func (s *session) identifyImage(ctx context.Context, name string) (id string, aliases []string, err error) {
	id = name
	if versionPattern.MatchString(name) {
		var image workerVersion
		image, err = s.imageForVersion(ctx, name)
		id = image.Image
	} else {
		_, err = s.findImage(ctx, name)
	}
	if err != nil {
		return "", nil, err
	}
	versions, err := s.workerVersions(ctx)
	// An image ID also works in a region without BKE, and in an account that may not use it.
	if err != nil && providers.KindOf(err) != providers.Invalid && !listUnavailable(err) {
		return "", nil, err
	}
	for _, v := range versions {
		if _, patch := parseVersion(v.Version); v.Image == id && patch >= 0 {
			bare := strings.TrimPrefix(v.Version, "v")
			aliases = append(aliases, bare, "v"+bare)
		}
	}
	return id, aliases, nil
}
