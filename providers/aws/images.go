package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// parameterPrefix is EC2's own way to name an SSM parameter as an image.
const parameterPrefix = "resolve:ssm:"

// architectures has Kubernetes' name for each of EC2's.
var architectures = map[string]string{"x86_64": "amd64", "arm64": "arm64"}

func (c *cloud) architectures() []string {
	if len(c.spec.Architectures) == 0 {
		return []string{"amd64"}
	}
	return c.spec.Architectures
}

// images has an AMI for each v1alpha1.Offering.ImageVariant.
type images map[string]types.Image

func variant(architecture string, gpus int32) string {
	return v1alpha1.Offering{Architecture: architecture, GPUs: v1alpha1.GPUs{Count: gpus}}.ImageVariant()
}

// findImages resolves the value of the setting amis.
func (c *cloud) findImages(ctx context.Context, name string, cluster cluster) (images, error) {
	if name == eksImage {
		return c.eksImages(ctx, cluster)
	}
	var (
		all      []types.Image
		mistakes error
	)
	for selector := range strings.SplitSeq(name, selectorSeparator) {
		matches, err := c.selectImages(ctx, selector)
		if all, mistakes = append(all, matches...), providers.Combine(mistakes, err); !providers.OnlyMistakes(err) {
			break
		}
	}
	if mistakes != nil {
		return nil, mistakes
	}
	slices.SortFunc(all, func(a, b types.Image) int {
		return cmp.Or(cmp.Compare(text(b.CreationDate), text(a.CreationDate)), cmp.Compare(text(a.ImageId), text(b.ImageId)))
	})
	found := images{}
	for _, architecture := range c.architectures() {
		i := slices.IndexFunc(all, func(image types.Image) bool { return architectures[string(image.Architecture)] == architecture })
		if i < 0 {
			return nil, invalid(v1alpha1.ReasonInvalidTemplate, "amis", "none of them is for %s; add one that is, or change architectures", architecture)
		}
		found[variant(architecture, 0)], found[variant(architecture, 1)] = all[i], all[i]
	}
	return found, nil
}

// eksImages leaves out a variant for GPUs that EKS does not publish.
func (c *cloud) eksImages(ctx context.Context, cluster cluster) (images, error) {
	found := images{}
	for inEC2, architecture := range architectures {
		for gpus, kind := range []string{"standard", "nvidia"} {
			if !slices.Contains(c.architectures(), architecture) {
				continue
			}
			matches, err := c.selectImages(ctx, fmt.Sprintf("%s/aws/service/eks/optimized-ami/%s/amazon-linux-2023/%s/%s/recommended/image_id", parameterPrefix, cluster.version, inEC2, kind))
			if err == nil {
				found[variant(architecture, int32(gpus))] = matches[0]
			} else if gpus == 0 || !providers.OnlyMistakes(err) {
				return nil, err
			}
		}
	}
	return found, nil
}

// selectImages returns at least one. Tags are safe to select by, since an account sees only those that it has set itself.
func (c *cloud) selectImages(ctx context.Context, selector string) ([]types.Image, error) {
	if name, ok := strings.CutPrefix(selector, parameterPrefix); ok {
		out, err := call(ctx, c.client, ssm.NewFromConfig(c.config).GetParameter, &ssm.GetParameterInput{Name: &name})
		if err != nil && providers.KindOf(err) != providers.NotFound && codeOf(err) != "ValidationException" {
			return nil, err
		} else if out.Parameter == nil || !resourceID.MatchString(strings.TrimSpace(text(out.Parameter.Value))) {
			return nil, invalid(v1alpha1.ReasonInvalidTemplate, "amis", "there is no SSM parameter %s that has an AMI's ID; name another, or an AMI", name)
		}
		selector = *out.Parameter.Value
	}
	list := func(in *ec2.DescribeImagesInput) ([]types.Image, error) {
		return pages(ctx, c.client, c.ec2().DescribeImages, in, &in.NextToken, func(o *ec2.DescribeImagesOutput) ([]types.Image, *string) { return o.Images, o.NextToken })
	}
	all, err := list(&ec2.DescribeImagesInput{Filters: filters(selector, "image-id"), IncludeDeprecated: new(true)})
	all = slices.DeleteFunc(all, func(i types.Image) bool {
		return i.State != types.ImageStateAvailable || i.RootDeviceType != types.DeviceTypeEbs
	})
	if err != nil || len(all) > 0 {
		return all, err
	}
	all, _ = list(&ec2.DescribeImagesInput{Owners: []string{"self"}}) // The mistake stands without suggestions.
	return nil, invalid(v1alpha1.ReasonInvalidTemplate, "amis", "no available, EBS-backed AMI in %s matches %q%s", c.endpoint.region, selector,
		suggest(strings.TrimPrefix(selector, tagDisplayName+"="), all, func(i types.Image) (*string, []types.Tag) { return i.ImageId, i.Tags }))
}

func (all images) ids() (ids []string) {
	for _, image := range all {
		ids = append(ids, text(image.ImageId))
	}
	return sorted(ids)
}
