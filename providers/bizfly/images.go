package bizfly

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/message"
)

type workerVersion struct {
	Version string `json:"kubernetes_version"`
	Image   string `json:"worker_image_id"`
}

// listedImage is what a list says of an image. Only custom images have a status and minimums.
type listedImage struct {
	ID           string `json:"id"`
	Status       string `json:"status"`
	MinDiskGiB   int32  `json:"min_disk"`
	MinMemoryMiB int32  `json:"min_ram"`
	flatcar      bool
}

func isFlatcar(name string) bool { return strings.Contains(strings.ToLower(name), "flatcar") }

var versionPattern = regexp.MustCompile(`^v?(\d+[.]\d+)(?:[.](\d+))?([.]flatcar)?$`)

// parseVersion returns the minor with its OS suffix, and the patch or -1.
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
	return memo.Get(s.lists, versionsKey, func() ([]workerVersion, error) {
		var reply struct {
			Versions []workerVersion `json:"controller_versions"`
		}
		err := s.read(ctx, call{what: "list the worker images", service: engineService, path: "k8s_versions", into: &reply})
		return reply.Versions, err
	})
}

// image returns the image to boot, and the version of Kubernetes that it is assumed to have.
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
			"Bizfly has no worker image for %s; set imageID, or choose from %s", version, message.Choices(names))
	}
	return newest, nil
}

func (c *cloud) checkImage(ctx context.Context) error {
	_, err := c.usableImage(ctx)
	return err
}

// usableImage returns the group's image, unless a server cannot join with it.
func (c *cloud) usableImage(ctx context.Context) (listedImage, error) {
	chosen, err := c.image(ctx)
	field, image := "kubernetesVersion", listedImage{ID: chosen.Image, flatcar: isFlatcar(chosen.Version)}
	if c.spec.ImageID != "" {
		field = "imageID"
		image, err = c.findImage(ctx, chosen.Image)
	}
	if err == nil && image.flatcar && c.spec.BKE == nil {
		return image, invalid(v1alpha1.ReasonInvalidTemplate, field, "Flatcar has no cloud-init, so it cannot join by spec.bootstrap; choose an image that has cloud-init")
	}
	return image, err
}

// findImage returns only the ID if a list is forbidden to this account.
func (s *session) findImage(ctx context.Context, id string) (listedImage, error) {
	complete := true
	for _, list := range []func(context.Context) ([]listedImage, error){s.customImages, s.stockImages, s.workerImages} {
		images, err := list(ctx)
		if err != nil && !listUnavailable(err) {
			return listedImage{}, err
		}
		if at := slices.IndexFunc(images, func(i listedImage) bool { return i.ID == id }); at >= 0 {
			return images[at], nil
		}
		complete = complete && err == nil
	}
	if !complete {
		return listedImage{ID: id}, nil
	}
	return listedImage{}, invalid(v1alpha1.ReasonInvalidTemplate, "imageID",
		"%s has no image with the ID %q; use the ID of a custom, OS or BKE worker image of that region", s.endpoint.region, id)
}

func (s *session) customImages(ctx context.Context) ([]listedImage, error) {
	var reply struct {
		Images []listedImage `json:"images"`
	}
	err := s.read(ctx, call{what: "list the custom images", path: "user/images", into: &reply})
	return reply.Images, err
}

func (s *session) stockImages(ctx context.Context) (images []listedImage, err error) {
	var reply struct {
		Systems []struct {
			Name     string        `json:"os"`
			Versions []listedImage `json:"versions"`
		} `json:"os_images"`
	}
	err = s.read(ctx, call{what: "list the OS images", path: "images?os_images=True", into: &reply})
	for _, system := range reply.Systems {
		for _, version := range system.Versions {
			images = append(images, listedImage{ID: version.ID, flatcar: isFlatcar(system.Name)})
		}
	}
	return images, err
}

func (s *session) workerImages(ctx context.Context) (images []listedImage, err error) {
	versions, err := s.workerVersions(ctx)
	if providers.KindOf(err) == providers.Invalid {
		return nil, nil // The region has no BKE.
	}
	for _, v := range versions {
		images = append(images, listedImage{ID: v.Image, flatcar: isFlatcar(v.Version)})
	}
	return images, err
}
