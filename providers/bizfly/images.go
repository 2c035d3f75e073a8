package bizfly

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/message"
)

// clusterVersion is the name under which servers record the image for the cluster's own version.
const clusterVersion = "cluster"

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
func parseVersion(name string) (series string, patch int) {
	parts := versionPattern.FindStringSubmatch(name)
	if parts == nil {
		return name, -1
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
func (c *cloud) image(ctx context.Context) (found workerVersion, err error) {
	found = workerVersion{Version: c.spec.KubernetesVersion, Image: string(c.spec.ImageID)}
	if found.Version == "" && (found.Image == "" || c.spec.BKE != nil) {
		found.Version, err = c.readClusterVersion()
	}
	switch mapped := mappedVersions(c.spec.ImageMapping); {
	case err != nil || found.Image != "":
		return found, err
	case len(mapped) == 0:
		return c.imageForVersion(ctx, found.Version)
	case pickVersion(mapped, found.Version).Image == "":
		return found, invalid(v1alpha1.ReasonInvalidTemplate, "imageMapping", "it has no image for %s or another patch of that minor version; add one", found.Version)
	default:
		return pickVersion(mapped, found.Version), nil
	}
}

func (s *session) readClusterVersion() (string, error) {
	text, err := s.clusterVersion()
	if err != nil {
		return "", providers.Errorf(providers.Unavailable, "cannot read the cluster's version: %v", err)
	}
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return "", invalid(v1alpha1.ReasonInvalidTemplate, "kubernetesVersion", "the cluster's version %q cannot be used; set this field", text)
	}
	return "v" + parsed.String(), nil
}

func mappedVersions(mapping []v1alpha1.VersionImage) (versions []workerVersion) {
	for _, m := range mapping {
		versions = append(versions, workerVersion{m.KubernetesVersion, string(m.ImageID)})
	}
	return versions
}

// pickVersion returns the image of that version, else of the newest patch of that minor, else nothing.
func pickVersion(versions []workerVersion, want string) (newest workerVersion) {
	wantSeries, wantPatch := parseVersion(want)
	for _, v := range versions {
		series, patch := parseVersion(v.Version)
		switch _, best := parseVersion(newest.Version); {
		case v.Image == "" || series != wantSeries:
		case patch == wantPatch:
			return v
		case newest.Image == "" || patch > best:
			newest = v
		}
	}
	return newest
}

// imageForVersion returns Bizfly's worker image.
func (s *session) imageForVersion(ctx context.Context, want string) (workerVersion, error) {
	versions, err := s.workerVersions(ctx)
	if found := pickVersion(versions, want); err != nil || found.Image != "" {
		return found, err
	}
	var names []string
	for _, v := range versions {
		if v.Image != "" {
			names = append(names, v.Version)
		}
	}
	return workerVersion{}, invalid(v1alpha1.ReasonInvalidTemplate, "kubernetesVersion",
		"Bizfly has no worker image for %s; set imageID, or choose from %s", want, message.Choices(names))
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
	} else if len(c.spec.ImageMapping) > 0 {
		field = "imageMapping"
	}
	if err == nil && field != "kubernetesVersion" {
		image, err = c.findImage(ctx, chosen.Image, field)
	}
	if err == nil && image.flatcar && c.spec.BKE == nil {
		return image, invalid(v1alpha1.ReasonInvalidTemplate, field, "Flatcar has no cloud-init, so it cannot join by spec.bootstrap; choose an image that has cloud-init")
	}
	return image, err
}

// findImage returns only the ID if a list is forbidden to this account.
func (s *session) findImage(ctx context.Context, id, field string) (listedImage, error) {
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
	return listedImage{}, invalid(v1alpha1.ReasonInvalidTemplate, field,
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
		for _, v := range system.Versions {
			images = append(images, listedImage{ID: v.ID, flatcar: isFlatcar(system.Name)})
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
