package aws

import (
	"cmp"
	"slices"
	"strings"
)

// Access is one of the questions that IAM is asked for a call. They follow AWS's Service Authorization Reference.
type Access struct {
	Action, Resource string
	// Keys are the condition keys.
	Keys map[string]string
}

func arn(service, resource string) string {
	return "arn:aws:" + service + ":" + Region + ":" + Account + ":" + resource
}

func tagKeys(prefix string, tags Tags) map[string]string {
	keys := map[string]string{}
	for key, value := range tags {
		keys[prefix+key] = value
	}
	return keys
}

var resourceKinds = map[string]string{"i": "instance", "vol": "volume", "eni": "network-interface", "subnet": "subnet", "sg": "security-group"}

func (s *Server) permits(r request) bool {
	return s.policy == nil || !slices.ContainsFunc(s.accesses(r), func(a Access) bool { return !s.policy(a) })
}

func (s *Server) accesses(r request) (all []Access) {
	on := func(resource string, keys map[string]string) { all = append(all, Access{r.action, resource, keys}) }
	ids := append(r.list("ResourceId"), r.instanceID(), r.Get("VolumeId"), r.Get("NetworkInterfaceId"), r.Get("BlockDeviceMapping.1.Ebs.VolumeId"))
	for _, n := range r.items("NetworkInterface") {
		ids = append(append(ids, n.Get("SubnetId")), n.list("SecurityGroupId")...)
	}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id == "" }) {
		kind, _, _ := strings.Cut(id, "-")
		keys := tagKeys("aws:ResourceTag/", s.tagsOf(id))
		for key, value := range r.tags() {
			keys["aws:RequestTag/"+key] = value
		}
		on(arn("ec2", resourceKinds[kind]+"/"+id), keys)
	}
	if g := s.groups[cmp.Or(r.Get("GroupName"), r.Get("Placement.GroupName"))]; g != nil && r.action != "ec2:CreatePlacementGroup" {
		on(arn("ec2", "placement-group/"+g.name), tagKeys("aws:ResourceTag/", g.tags))
	}
	service, name, _ := strings.Cut(r.action, ":")
	created := map[string][]string{"RunInstances": {"instance", "volume", "network-interface"}, "CreateVolume": {"volume"}, "CreatePlacementGroup": {"placement-group"}}[name]
	if r.Has("InstanceMarketOptions.MarketType") {
		created = append(created, "spot-instances-request")
	}
	for _, kind := range created {
		keys := tagKeys("aws:RequestTag/", r.tagsFor(kind))
		keys["ec2:CreateAction"] = name
		all = append(all, Access{r.action, arn("ec2", kind+"/*"), keys}, Access{"ec2:CreateTags", arn("ec2", kind+"/*"), keys})
	}
	switch {
	case r.action == "ec2:RunInstances":
		if on("arn:aws:ec2:"+Region+"::image/"+r.Get("ImageId"), nil); r.Has("IamInstanceProfile.Name") {
			all = append(all, Access{"iam:PassRole", NodeRole, map[string]string{"iam:PassedToService": "ec2.amazonaws.com"}})
		}
	case service == "sts" || len(all) > 0:
	default:
		on(cmp.Or(map[string]string{
			"eks:DescribeCluster": arn("eks", "cluster/"+r.Get("Name")), "eks:DescribeAccessEntry": arn("eks", "access-entry/"+r.Get("Name")+"/role/"+Account+"/"+Profile+"/id"),
			"iam:GetInstanceProfile": "arn:aws:iam::" + Account + ":instance-profile/" + r.Get("InstanceProfileName"), "ssm:GetParameter": "arn:aws:ssm:" + Region + "::parameter" + r.Get("Name"),
		}[r.action], map[string]string{"sqs": arn("sqs", Queue)}[service], "*"), nil)
	}
	return all
}
