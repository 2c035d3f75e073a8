package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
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

func kindOf(field string) v1alpha1.ReferenceKind {
	switch {
	case field == fieldTemplate || field == fieldBizflyImage || field == fieldBKEVersion:
		return v1alpha1.ReferenceImage
	case strings.HasPrefix(field, "networks[") && strings.HasSuffix(field, "].network"):
		return v1alpha1.ReferenceNetwork
	}
	return ""
}

// Names returns the names of the image and of each interface's network.
func (f Fields) Names() (names []Name) {
	for _, field := range slices.Sorted(maps.Keys(f)) {
		// BKE's version is spelled as the name of an image is, but it does not choose one.
		if kind := kindOf(field); kind != "" && field != fieldBKEVersion {
			names = append(names, Name{kind, f[field]})
		}
	}
	return names
}

// Respell changes each name in f that means the same object as a name in built to that name.
// references are those of built, and category is that of the machine's flavor.
func (f Fields) Respell(built Fields, references []v1alpha1.Reference, category string) {
	for field, text := range f {
		name := Name{kindOf(field), text}
		if i := slices.IndexFunc(references, name.Matches); i >= 0 && text != built[field] {
			f[field] = references[i].Name
		}
	}
	if has, want := built[fieldDiskType], f[fieldDiskType]; isVolumeTypeOf(has, want, category) || isVolumeTypeOf(want, has, category) {
		f[fieldDiskType] = has
	}
}
