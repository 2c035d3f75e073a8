package spec

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Fields has the normalized value of each setting, by its name. An empty value means the same as none.
//
// Machines store it for life. A change to a name or to the form of a value needs a new format version.
type Fields map[string]string

// ParseFields reads what List returned.
func ParseFields(list []string) Fields {
	fields := make(Fields, len(list))
	for _, item := range list {
		name, value, _ := strings.Cut(item, "=")
		fields[name] = value
	}
	return fields
}

// List returns the fields as name=value, sorted by name.
func (f Fields) List() []string {
	list := make([]string, 0, len(f))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = append(list, name+"="+f[name])
	}
	return list
}

func (f Fields) set(name, value string) {
	if value != "" {
		f[name] = value
	}
}

// Put sets a field, or removes it if the value is empty.
func (f Fields) Put(name, value string) {
	delete(f, name)
	f.set(name, value)
}

func (f Fields) setFlag(name string, on bool) {
	if on {
		f[name] = "true"
	}
}

func (f Fields) setList(name string, values []string) { f.set(name, strings.Join(values, ", ")) }

// setSecret stores only a digest, for a value that may hold a secret.
func (f Fields) setSecret(name string, parts ...string) {
	if len(parts) > 1 || len(parts) == 1 && parts[0] != "" {
		f[name] = "#" + Digest(parts...)
	}
}

// Digest returns a short hash of its arguments.
func Digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))[:10]
}

var digestValue = regexp.MustCompile(`^#[0-9a-f]{10}$`)

// IsDigest reports whether a stored value is only a digest, and so says nothing to a person.
func IsDigest(value string) bool { return digestValue.MatchString(value) }

func mapped[T any](items []T, text func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = text(item)
	}
	return out
}

// asSet is for a list in which neither order nor repetition has a meaning.
func asSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// WithoutRepeats is for a list in which order has a meaning, and repetition has none.
func WithoutRepeats(items []string) (out []string) {
	for _, item := range items {
		if !slices.Contains(out, item) {
			out = append(out, item)
		}
	}
	return out
}
