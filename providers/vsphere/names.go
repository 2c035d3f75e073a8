package vsphere

import (
	"path"
	"slices"
	"strings"

	"github.com/managednode/operator/providers/internal/message"
)

// The kinds of object that a manifest can name.
const (
	kindDatacenter       = "Datacenter"
	kindFolder           = "Folder"
	kindVM               = "VirtualMachine"
	kindPool             = "ResourcePool"
	kindCompute          = "ComputeResource"
	kindDatastore        = "Datastore"
	kindDatastoreCluster = "StoragePod"
	kindNetwork          = "Network"
)

func kindOf(r ref) string {
	switch r.Type {
	case "ClusterComputeResource":
		return kindCompute
	case "DistributedVirtualPortgroup", "OpaqueNetwork":
		return kindNetwork
	}
	return r.Type
}

// unescape turns a name as vCenter stores it into the name that its UI shows.
var unescape = strings.NewReplacer("%25", "%", "%2f", "/", "%2F", "/", "%5c", `\`, "%5C", `\`).Replace

// tree is a part of vCenter's inventory. Names are resolved in it, and not by govmomi's
// Finder, which reads every name as a pattern and has no way to find some characters.
type tree struct {
	root     ref
	entities map[ref]entity
}

type entity struct {
	// name is as vCenter stores it, with %, / and \ escaped.
	name string
	// parents has a second item for an object with two paths: a vApp, or a distributed port group.
	parents []ref
}

// paths returns the absolute paths of an object, escaped. The root's is empty.
func (t *tree) paths(r ref) (paths []string) {
	if r == t.root {
		return []string{""}
	}
	e := t.entities[r]
	for _, parent := range e.parents {
		for _, above := range t.paths(parent) {
			paths = append(paths, above+"/"+e.name)
		}
	}
	return paths
}

// path returns the usual path of an object, or "" if a folder above it cannot be seen.
func (t *tree) path(r ref) string {
	if paths := t.paths(r); len(paths) > 0 {
		return paths[0]
	}
	return ""
}

// ancestor returns the nearest of r and the objects above it that is wanted.
func (t *tree) ancestor(r ref, wanted func(ref) bool) (ref, bool) {
	for !wanted(r) {
		parents := t.entities[r].parents
		if len(parents) == 0 {
			return ref{}, false
		}
		r = parents[0]
	}
	return r, true
}

// location is one path of an object, escaped. relative and name are empty if it is outside the folder that is searched.
type location struct{ absolute, relative, name string }

func (l location) unescaped() location {
	return location{unescape(l.absolute), unescape(l.relative), unescape(l.name)}
}

// part returns what text is to be compared with: a bare name can be at any depth.
func (l location) part(text string) string {
	switch {
	case path.IsAbs(text):
		return l.absolute
	case strings.Contains(text, "/"):
		return l.relative
	}
	return l.name
}

// matchers are the ways to interpret a name in a manifest, the most literal first.
var matchers = []func(text string, l location) bool{
	func(text string, l location) bool { return l.part(text) == path.Clean(text) },
	func(text string, l location) bool {
		shown := l.unescaped()
		return shown.name == text || shown.part(text) == text || shown.part(text) == path.Clean(text)
	},
	func(text string, l location) bool { return l.unescaped().part(text) == unescape(path.Clean(text)) },
	func(text string, l location) bool {
		if folder, anyDepth := strings.CutSuffix(path.Clean(text), "/..."); anyDepth {
			return strings.HasPrefix(l.part(text), folder+"/")
		}
		matched, _ := path.Match(path.Clean(text), l.part(text)) // What is not a pattern matches nothing.
		return matched && l.part(text) != ""
	},
}

// find returns the objects that text means: an ID, a name at any depth below base, a path from base or from
// the root, or else a pattern. The first matcher that finds one decides, and within it the first of kinds.
func (t *tree) find(text string, base ref, kinds ...string) []ref {
	candidates, prefix := map[ref][]location{}, t.path(base)+"/"
	for r, e := range t.entities {
		if !slices.Contains(kinds, kindOf(r)) {
			continue
		}
		if text == r.Value || text == r.String() {
			return []ref{r}
		}
		for _, absolute := range t.paths(r) {
			l := location{absolute: absolute}
			if relative, below := strings.CutPrefix(absolute, prefix); below {
				l.relative, l.name = relative, e.name
			}
			candidates[r] = append(candidates[r], l)
		}
	}
	for _, matches := range matchers {
		for _, kind := range kinds {
			var found []ref
			for r, locations := range candidates {
				if kindOf(r) == kind && slices.ContainsFunc(locations, func(l location) bool { return matches(text, l) }) {
					found = append(found, r)
				}
			}
			if len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

// spelledLike returns the objects of the kinds below base, each written as text is: as a name, or as a path.
func (t *tree) spelledLike(text string, base ref, kinds []string) (names []string) {
	prefix := t.path(base) + "/"
	for r, e := range t.entities {
		if !slices.Contains(kinds, kindOf(r)) {
			continue
		}
		absolute := t.path(r)
		if relative, below := strings.CutPrefix(absolute, prefix); below {
			names = append(names, unescape(location{absolute, relative, e.name}.part(text)))
		}
	}
	return names
}

// spellings returns the usual ways to write an object. Some of them may mean other objects too.
func (t *tree) spellings(r, base ref) []string {
	stored := []string{t.entities[r].name}
	for _, absolute := range t.paths(r) {
		stored = append(stored, absolute)
		if relative, below := strings.CutPrefix(absolute, t.path(base)+"/"); below {
			stored = append(stored, relative, "./"+relative)
		}
	}
	all := []string{r.Value, r.String()}
	for _, text := range stored {
		all = append(all, text, unescape(text))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// describe lists the paths of the first few objects for a message.
func (t *tree) describe(refs []ref) string {
	var paths []string
	for _, r := range refs {
		paths = append(paths, t.path(r))
	}
	return message.Choices(paths)
}
