package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

var resourceID = regexp.MustCompile(`^(subnet|sg|ami)-[0-9a-f]{8,17}$`)

// terms returns a selector's tags as key=value, sorted. For an ID or a parameter, it returns just that.
func terms(selector string) (all []string) {
	switch selector = strings.TrimSpace(selector); {
	case resourceID.MatchString(selector), strings.HasPrefix(selector, parameterPrefix):
		return []string{selector}
	case !strings.Contains(selector, "="):
		return []string{tagDisplayName + "=" + selector}
	}
	for term := range strings.SplitSeq(selector, ",") {
		// A key alone stands for any value.
		key, value, valued := strings.Cut(term, "=")
		if key = strings.TrimSpace(key); key != "" {
			all = append(all, key+"="+map[bool]string{true: strings.TrimSpace(value), false: "*"}[valued])
		}
	}
	return sorted(all)
}

func sorted(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

const selectorSeparator = "; "

// canonical gives a list of selectors one spelling. Machines store it for life.
func canonical(selectors []v1alpha1.Selector) string {
	var all []string
	for _, s := range selectors {
		all = append(all, strings.Join(terms(string(s)), ","))
	}
	return strings.Join(sorted(all), selectorSeparator)
}

// filters selects by the filter idFilter, or by tags. A selector with no key matches nothing, where no filter would match all.
func filters(selector, idFilter string) (all []types.Filter) {
	for _, term := range terms(selector) {
		if key, value, tagged := strings.Cut(term, "="); tagged {
			all = append(all, filter("tag:"+key, value))
		} else {
			all = append(all, filter(idFilter, term))
		}
	}
	if all == nil {
		return []types.Filter{filter(idFilter, "none")}
	}
	return all
}

// suggest offers the names that are closest to a selector that matches nothing.
func suggest[T any](selector string, all []T, identity func(T) (*string, []types.Tag)) string {
	var names []string
	for _, item := range all {
		id, list := identity(item)
		names = append(names, cmp.Or(tagsOf(list)[tagDisplayName], text(id)))
	}
	return message.Suggest(selector, names)
}

func inVPC(vpc string, others ...types.Filter) []types.Filter {
	if vpc == "" {
		return others
	}
	return append(others, filter("vpc-id", vpc))
}

type subnet struct {
	id, zone, vpc string
	cidr          netip.Prefix
	free          int32
}

// subnets returns those of a network that have IPv4 addresses, which must all be in one VPC. vpc is empty for any.
// A network may be several selectors, with semicolons between them.
func (c *cloud) subnets(ctx context.Context, nic providers.NIC, vpc string) (found []subnet, _ error) {
	list := func(by ...types.Filter) ([]types.Subnet, error) {
		in := &ec2.DescribeSubnetsInput{Filters: inVPC(vpc, by...)}
		return pages(ctx, c.client, c.ec2().DescribeSubnets, in, &in.NextToken, func(o *ec2.DescribeSubnetsOutput) ([]types.Subnet, *string) { return o.Subnets, o.NextToken })
	}
	refuse := message.Path(nic.Field).Invalidf
	for selector := range strings.SplitSeq(strings.Trim(nic.Network, "; "), ";") {
		all, err := list(filters(selector, "subnet-id")...)
		if err != nil {
			return nil, err
		}
		before := len(found)
		for _, s := range all {
			if cidr, err := netip.ParsePrefix(text(s.CidrBlock)); err == nil {
				found = append(found, subnet{text(s.SubnetId), text(s.AvailabilityZone), text(s.VpcId), cidr, ptr.Deref(s.AvailableIpAddressCount, 0)})
			}
		}
		if selector = strings.TrimSpace(selector); len(found) == before {
			all, _ = list() // The mistake stands without suggestions.
			return nil, refuse(v1alpha1.ReasonInvalidNetwork, "network", "no subnet in %s matches %q%s", cmp.Or(vpc, c.endpoint.region), selector,
				suggest(selector, all, func(s types.Subnet) (*string, []types.Tag) { return s.SubnetId, s.Tags }))
		}
	}
	if slices.ContainsFunc(found, func(s subnet) bool { return s.vpc != found[0].vpc }) {
		return nil, refuse(v1alpha1.ReasonInvalidNetwork, "network", "%q matches subnets of several VPCs; add a tag that tells them apart", nic.Network)
	}
	slices.SortFunc(found, func(a, b subnet) int { return cmp.Compare(a.id, b.id) })
	return slices.CompactFunc(found, func(a, b subnet) bool { return a.id == b.id }), nil
}

// securityGroups returns none for the VPC's default group.
func (c *cloud) securityGroups(ctx context.Context, vpc string, cluster cluster) (ids []string, mistakes error) {
	if len(c.spec.SecurityGroups) == 0 && cluster.securityGroup != "" {
		return []string{cluster.securityGroup}, nil
	}
	list := func(by ...types.Filter) ([]types.SecurityGroup, error) {
		in := &ec2.DescribeSecurityGroupsInput{Filters: inVPC(vpc, by...)}
		return pages(ctx, c.client, c.ec2().DescribeSecurityGroups, in, &in.NextToken,
			func(o *ec2.DescribeSecurityGroupsOutput) ([]types.SecurityGroup, *string) {
				return o.SecurityGroups, o.NextToken
			})
	}
	for i, selector := range c.spec.SecurityGroups {
		all, err := list(filters(string(selector), "group-id")...)
		if err != nil {
			return nil, err
		}
		for _, group := range all {
			ids = append(ids, text(group.GroupId))
		}
		if len(all) == 0 {
			all, _ = list() // The mistake stands without suggestions.
			mistakes = providers.Combine(mistakes, invalid(v1alpha1.ReasonInvalidNetwork, fmt.Sprintf("securityGroups[%d]", i), "no security group in %s matches %q%s",
				cmp.Or(vpc, c.endpoint.region), selector, suggest(string(selector), all, func(g types.SecurityGroup) (*string, []types.Tag) { return g.GroupId, g.Tags })))
		}
	}
	return sorted(ids), mistakes
}
