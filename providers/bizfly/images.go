package bizfly

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

type workerVersion struct {
	Version string `json:"kubernetes_version"`
	Image   string `json:"worker_image_id"`
}

type identified struct {
	ID string `json:"id"`
}

var versionPattern = regexp.MustCompile(`^v?(\d+[.]\d+)(?:[.](\d+))?([.]flatcar)?$`)

// parseVersion returns the minor with its flavour of OS, and the patch or -1.
func parseVersion(version string) (series string, patch int) {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return version, -1
	}
	patch, err := strconv.Atoi(parts[2])
	if err != nil {
		patch = -1
	}
	return parts[1] + parts[3], patch
}

func (s *session) workerVersions(ctx context.Context) ([]workerVersion, error) {
	return s.versions.get(s.clock.Now(), func() ([]workerVersion, error) {
		var reply struct {
			Versions []workerVersion `json:"controller_versions"`
		}
		err := s.read(ctx, call{what: "list the worker images", service: engineService, path: "k8s_versions", into: &reply})
		return reply.Versions, err
	})
}

// image returns the image to boot, and the version of Kubernetes that it is taken to hold.
func (c *cloud) image(ctx context.Context) (workerVersion, error) {
	if c.spec.ImageID != "" {
		return workerVersion{Version: c.spec.KubernetesVersion, Image: string(c.spec.ImageID)}, nil
	}
	return c.imageForVersion(ctx, c.spec.KubernetesVersion)
}

// imageForVersion returns the worker image of that version, else of the newest patch of that minor.
func (s *session) imageForVersion(ctx context.Context, version string) (workerVersion, error) {
	versions, err := s.workerVersions(ctx)
	if err != nil {
		return workerVersion{}, err
	}
	wantSeries, wantPatch := parseVersion(version)
	var newest workerVersion
	var names []string
	for _, v := range versions {
		if v.Image == "" {
			continue
		}
		names = append(names, v.Version)
		series, patch := parseVersion(v.Version)
		if series == wantSeries && patch == wantPatch {
			return v, nil
		}
		if _, best := parseVersion(newest.Version); series == wantSeries && (newest.Image == "" || patch > best) {
			newest = v
		}
	}
	if newest.Image == "" {
		return newest, invalid(v1alpha1.ReasonInvalidTemplate, "kubernetesVersion",
			"Bizfly has no worker image for %s; set imageID, or choose among %s", version, enumerate(names))
	}
	return newest, nil
}

func (c *cloud) checkImage(ctx context.Context) error {
	image, err := c.image(ctx)
	if err != nil || c.spec.ImageID == "" {
		return err
	}
	return c.checkImageID(ctx, image.Image)
}

func (s *session) checkImageID(ctx context.Context, id string) error {
	for _, list := range []func(context.Context) ([]identified, error){s.customImages, s.stockImages, s.workerImages} {
		if images, err := list(ctx); err != nil || slices.Contains(images, identified{id}) {
			return unlessUnknowable(err)
		}
	}
	return invalid(v1alpha1.ReasonInvalidTemplate, "imageID",
		"%s has no image with the ID %q; write the ID of a custom, OS or BKE worker image of that region", s.endpoint.region, id)
}

func (s *session) customImages(ctx context.Context) ([]identified, error) {
	var reply struct {
		Images []identified `json:"images"`
	}
	err := s.read(ctx, call{what: "list the custom images", path: "user/images", into: &reply})
	return reply.Images, err
}

func (s *session) stockImages(ctx context.Context) (images []identified, err error) {
	var reply struct {
		Systems []struct {
			Versions []identified `json:"versions"`
		} `json:"os_images"`
	}
	err = s.read(ctx, call{what: "list the OS images", path: "images?os_images=True", into: &reply})
	for _, system := range reply.Systems {
		images = append(images, system.Versions...)
	}
	return images, err
}

func (s *session) workerImages(ctx context.Context) (images []identified, err error) {
	versions, err := s.workerVersions(ctx)
	if providers.KindOf(err) == providers.Invalid {
		return nil, nil // The region has no BKE.
	}
	for _, v := range versions {
		images = append(images, identified{v.Image})
	}
	return images, err
}
