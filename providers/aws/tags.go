package aws

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Resources keep these for life, and IAM policies name them, so they must never change.
const (
	tagPrefix                           = "managednode:"
	tagCluster, tagName, tagInstanceUID = tagPrefix + "cluster", tagPrefix + "name", tagPrefix + "incarnation"
	// tagDisk has a data disk's providers.DiskTag, and tagDiskType the group's name for its type.
	tagDisk, tagDiskType = tagPrefix + "disk", tagPrefix + "disk-type"
	// tagAdopted has the provider ID of an instance that Adopt has tagged.
	tagAdopted = tagPrefix + "adopted"
	// tagInterrupted has the time of a warning, which is in the queue only once.
	tagInterrupted = tagPrefix + "interrupted"
	// tagDisplayName is what the console shows.
	tagDisplayName = "Name"
)

type tags map[string]string

func tagsOf(list []types.Tag) tags {
	t := make(tags, len(list))
	for _, tag := range list {
		t[text(tag.Key)] = text(tag.Value)
	}
	return t
}

func (t tags) owner() providers.Owner {
	return providers.Owner{Cluster: t[tagCluster], Name: t[tagName]}
}

func (t tags) list() (list []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		list = append(list, types.Tag{Key: &key, Value: new(t[key])})
	}
	return list
}

func (t tags) on(resources ...types.ResourceType) (specs []types.TagSpecification) {
	for _, resource := range resources {
		specs = append(specs, types.TagSpecification{ResourceType: resource, Tags: t.list()})
	}
	return specs
}

// withGroupTags adds the group's own.
func (c *cloud) withGroupTags(t tags) tags {
	for _, tag := range c.spec.Tags {
		t[tag.Key] = tag.Value
	}
	return t
}

func checkTags(list []v1alpha1.Tag) (mistakes error) {
	for i, tag := range list {
		if key := strings.ToLower(tag.Key); strings.HasPrefix(key, tagPrefix) || strings.HasPrefix(key, "aws:") {
			mistakes = providers.Combine(mistakes, invalid(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("tags[%d].key", i), "the prefixes %s and aws: are reserved; choose another key", tagPrefix))
		}
	}
	return mistakes
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}
