// Package manifests reads our kinds from files as kubectl would, and knows the line of each field.
//
// It does not use cli-runtime's resource.Builder, which reports no lines, has no input limits, quotes documents in errors and fetches URLs.
package manifests

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cli/textfile"
)

// Set is the content of the files read so far.
type Set struct {
	Manifests []Manifest
	// Secrets names those that the files define. Their content is not kept.
	Secrets []string
	// WithoutKind lists empty files, and documents that are not Kubernetes objects. Other kinds are skipped silently.
	WithoutKind []string
	// Subfolders lists the folders that were skipped because the read was not recursive.
	Subfolders []string
	// Foreign, if set, says which kinds of other projects to keep in Manifests too.
	Foreign func(kind string) bool

	used usage
}

// Read reads files, folders and standard input, in order. In a folder it reads the YAML and JSON files.
func Read(paths []string, recursive bool, stdin io.Reader) (set Set, err error) {
	for _, path := range paths {
		files, err := set.expand(path, recursive)
		if err != nil {
			return set, err
		}
		for _, name := range files {
			file, err := textfile.Read(name, stdin, maxFileMiB, "split it into smaller files")
			if err != nil {
				return set, err
			}
			if err := set.Add(file); err != nil {
				return set, err
			}
		}
	}
	return set, nil
}

// expand lists the files of a folder. Unlike kubectl, it skips hidden files and records skipped subfolders.
func (s *Set) expand(path string, recursive bool) (files []string, _ error) {
	if info, err := os.Stat(path); path == textfile.Stdin || err != nil || !info.IsDir() {
		return []string{path}, nil // Reading it reports any error.
	}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() && !recursive:
			s.Subfolders = append(s.Subfolders, filepath.Join(path, name))
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains(resource.FileExtensions, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

// Add reads the documents of one file.
func (s *Set) Add(file textfile.File) error {
	if strings.TrimSpace(file.Text) == "" {
		s.WithoutKind = append(s.WithoutKind, file.Name)
	}
	for _, doc := range split(file) {
		entries, before := countEntries(doc.text), len(s.Manifests)
		if s.used.entries+entries > maxEntries {
			return fmt.Errorf("%s:%d: the input has more than %d lines and list items; plan fewer objects at a time", doc.file, doc.line, maxEntries)
		}
		content, place, err := doc.parse(&s.used)
		if err != nil {
			return err
		}
		if err := s.add(content, place); err != nil {
			return err
		}
		if len(s.Manifests) > before {
			s.used.entries += entries
		}
	}
	return nil
}

func (s *Set) add(content any, place Place) error {
	fields, _ := content.(map[string]any)
	obj := &unstructured.Unstructured{Object: fields}
	kind, apiVersion := obj.GetKind(), obj.GetAPIVersion()
	if items, ok := fields["items"].([]any); ok && strings.HasSuffix(kind, "List") {
		return s.addItems(obj, items, place)
	}
	ourKind := kind == schema.ManagedNode || kind == schema.ManagedNodeSet || kind == schema.NodeGroup
	switch ourVersion := apiVersion == v1alpha1.GroupVersion.String(); {
	case content == nil:
	case ourKind && ourVersion, s.Foreign != nil && s.Foreign(kind):
		if key := repeatedKey(place.node); key != nil {
			return fmt.Errorf("%s:%d: %s is given twice; remove one, or put --- between two objects", place.file, key.Line, printable.Line(key.Value))
		}
		s.Manifests = append(s.Manifests, Manifest{obj, place})
	case ourVersion:
		return fmt.Errorf("%s: kind is %q; write %s, %s or %s", place.Of("kind"), kind, schema.ManagedNode, schema.ManagedNodeSet, schema.NodeGroup)
	case ourKind && resemblesOurVersion(apiVersion):
		return fmt.Errorf("%s: apiVersion is %q; write %s", place.Of("apiVersion"), apiVersion, v1alpha1.GroupVersion)
	case kind == "Secret", kind == "SealedSecret", kind == "ExternalSecret":
		s.Secrets = append(s.Secrets, obj.GetName())
	case kind == "":
		s.WithoutKind = append(s.WithoutKind, place.String())
	}
	return nil
}

// resemblesOurVersion tells a typo in our apiVersion from another project's kind of the same name.
func resemblesOurVersion(apiVersion string) bool {
	return !strings.Contains(apiVersion, ".") || strings.Contains(apiVersion, "nodemanager") || strings.Contains(apiVersion, "aldunelabs")
}

func (s *Set) addItems(list *unstructured.Unstructured, items []any, place Place) error {
	place = place.Of("items")
	for i, item := range items {
		// The items of a typed list need not repeat their kind.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.GetKind(), "List"), list.GetAPIVersion()
		}
		if err := s.add(item, place.Of(strconv.Itoa(i))); err != nil {
			return err
		}
	}
	return nil
}
