package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Name is how a manifest names an object in the cloud.
type Name struct {
	Kind v1alpha1.ReferenceKind
	Text string
}

// Matches reports whether the name is known to mean the referenced object.
func (n Name) Matches(r v1alpha1.Reference) bool {
	return n.Kind == r.Kind && (n.Text == r.Name || n.Text == r.ID || slices.Contains(r.Aliases, n.Text))
}

// kindOf is empty for a field that names no object in the cloud.
func (g *Group) kindOf(field string) v1alpha1.ReferenceKind {
	switch {
	case slices.ContainsFunc(g.Settings, func(s providers.Setting) bool { return s.Image && s.Name == field }):
		return v1alpha1.ReferenceImage
	case strings.HasPrefix(field, "networks[") && strings.HasSuffix(field, "].network"):
		return v1alpha1.ReferenceNetwork
	}
	return ""
}

// Image returns the setting that chooses the group's image, or the zero value.
func (g *Group) Image() providers.Setting {
	if i := slices.IndexFunc(g.Settings, func(s providers.Setting) bool { return s.Image }); i >= 0 {
		return g.Settings[i]
	}
	return providers.Setting{}
}

// Names returns the image that fields name, and the network of each interface.
func (g *Group) Names(fields Fields) (names []Name) {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if kind := g.kindOf(field); kind == v1alpha1.ReferenceNetwork || field == g.Image().Name {
			names = append(names, Name{kind, fields[field]})
		}
	}
	return names
}

// SpelledLike returns a copy of Fields in which each object that built names too has built's name for it.
// references are those of built, and category is that of the machine's flavor.
func (s *Resolved) SpelledLike(built Fields, references []v1alpha1.Reference, category string) Fields {
	fields := maps.Clone(s.Fields)
	for field, text := range fields {
		kind := s.Group.kindOf(field)
		i, j := slices.IndexFunc(references, Name{kind, text}.Matches), slices.IndexFunc(references, Name{kind, built[field]}.Matches)
		if _, had := built[field]; had && i >= 0 && j >= 0 && references[i].ID == references[j].ID {
			fields[field] = built[field]
		} else if i >= 0 {
			fields[field] = references[i].Name
		}
	}
	if same := s.Group.SameDiskType; same != nil && same(built[fieldDiskType], fields[fieldDiskType], category) {
		delete(fields, fieldDiskType)
		fields.set(fieldDiskType, built[fieldDiskType])
	}
	return fields
}

// SecondaryNetworks returns the networks of the secondary interfaces that have a static address, or are to get one. s may be nil.
func (s *Resolved) SecondaryNetworks() (names []Name) {
	if s == nil {
		return nil
	}
	for i, iface := range s.Interfaces {
		if !iface.Primary && (len(iface.Addresses) > 0 || slices.ContainsFunc(s.PoolClaims, func(c PoolClaim) bool { return c.Interface == i })) {
			names = append(names, Name{v1alpha1.ReferenceNetwork, s.NICs[i].Network})
		}
	}
	return names
}
