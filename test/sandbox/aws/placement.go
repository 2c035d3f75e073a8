package aws

import (
	"fmt"
	"slices"
)

type placementGroup struct {
	name, strategy string
	tags           Tags
}

func (s *Server) members(group string) []*Instance {
	return slices.DeleteFunc(slices.Clone(s.instances), func(i *Instance) bool { return i.Group != group || i.State == terminated })
}

func (s *Server) place(i *Instance) reply {
	const racks = 7
	neighbors := slices.DeleteFunc(s.members(i.Group), func(other *Instance) bool { return other.Zone != i.Zone })
	switch group := s.groups[i.Group]; {
	case i.Group == "":
	case group == nil:
		return refuse("InvalidPlacementGroup.Unknown", "The placement group '%s' is unknown.", i.Group)
	case group.strategy == "partition":
		i.partition = len(neighbors)%racks + 1
	case len(neighbors) >= racks:
		return noCapacity
	}
	return reply{}
}

func (s *Server) createGroup(r request) reply {
	name := r.Get("GroupName")
	if s.groups[name] != nil {
		return refuse("InvalidPlacementGroup.Duplicate", "The placement group '%s' already exists.", name)
	}
	s.groups[name] = &placementGroup{name, r.Get("Strategy"), r.tagsFor("placement-group")}
	return done
}

func (s *Server) describeGroups(r request) reply {
	var all []*placementGroup
	for _, g := range s.groups {
		all = append(all, g)
	}
	return describe(s, r, "placementGroupSet", "group-name", all, func(g *placementGroup) row {
		return row{g.tags, map[string]string{"group-name": g.name}, func() string { return fmt.Sprintf("<groupName>%s</groupName><state>available</state>", g.name) }}
	})
}

func (s *Server) deleteGroup(r request) reply {
	switch name := r.Get("GroupName"); {
	case s.groups[name] == nil:
		return refuse("InvalidPlacementGroup.Unknown", "The placement group '%s' is unknown.", name)
	case len(s.members(name)) > 0:
		return refuse("InvalidPlacementGroup.InUse", "The placement group '%s' is in use and may not be deleted.", name)
	default:
		delete(s.groups, name)
		return done
	}
}
