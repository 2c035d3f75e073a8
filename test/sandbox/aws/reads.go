package aws

import (
	"fmt"
	"html"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// state is what reads can lag behind.
type state struct {
	instances []*Instance
	volumes   []*Volume
}

type snapshot struct {
	state
	at time.Time
}

func (s *Server) remember() {
	if s.quirks.Lag == 0 {
		return
	}
	now := snapshot{at: time.Now()}
	for _, i := range s.instances {
		now.instances = append(now.instances, new(i.clone()))
	}
	for _, v := range s.volumes {
		now.volumes = append(now.volumes, new(v.clone()))
	}
	s.history = append(s.history, now)
}

// read returns the present state or the one of a while ago, as a replica that is picked at random would.
func (s *Server) read() state {
	for len(s.history) > 1 && time.Since(s.history[1].at) > s.quirks.Lag {
		s.history = s.history[1:]
	}
	if s.quirks.Lag == 0 || len(s.history) == 0 || rand.IntN(3) == 0 { //nolint:gosec // It is no secret.
		return s.state
	}
	return s.history[0].state
}

// Tags are a resource's.
type Tags map[string]string

func (t Tags) xml() string {
	return "<tagSet>" + each(slices.Sorted(maps.Keys(t)), func(key string) string {
		return fmt.Sprintf("<key>%s</key><value>%s</value>", html.EscapeString(key), html.EscapeString(t[key]))
	}) + "</tagSet>"
}

func (r request) tags() Tags {
	t := Tags{}
	for _, item := range r.items("Tag") {
		t[item.Get("Key")] = item.Get("Value")
	}
	return t
}

// tagsFor returns what a create call asks for on a kind of resource.
func (r request) tagsFor(kind string) Tags {
	for _, spec := range r.items("TagSpecification") {
		if spec.Get("ResourceType") == kind {
			return spec.tags()
		}
	}
	return Tags{}
}

func (r request) number(name string) int32 {
	n, _ := strconv.ParseInt(r.Get(name), 10, 32) // What is left out is zero.
	return int32(n)
}

func each[T any](items []T, xml func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString("<item>" + xml(item) + "</item>")
	}
	return out.String()
}

// row is an item of a list. fields has what it can be filtered by, beside its tags.
type row struct {
	tags   Tags
	fields map[string]string
	xml    func() string
}

func (w row) values(filter string) (values []string, known bool) {
	if key, ok := strings.CutPrefix(filter, "tag:"); ok {
		if value, has := w.tags[key]; has {
			values = []string{value}
		}
		return values, true
	} else if filter == "tag-key" {
		return slices.Collect(maps.Keys(w.tags)), true
	}
	value, known := w.fields[filter]
	return []string{value}, known
}

func wildcard(pattern, value string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == value
	}
	return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(value)
}

// describe answers a list with one page of the rows that pass the filters.
func describe[T any](s *Server, r request, set, idField string, items []T, toRow func(T) row) reply {
	var rows []row
	filters := r.items("Filter")
	for _, item := range items {
		w, passes := toRow(item), true
		for _, f := range filters {
			values, known := w.values(f.Get("Name"))
			if !known {
				return refuse("InvalidParameterValue", "The filter '%s' is invalid", f.Get("Name"))
			}
			passes = passes && slices.ContainsFunc(f.list("Value"), func(pattern string) bool {
				return slices.ContainsFunc(values, func(value string) bool { return wildcard(pattern, value) })
			})
		}
		if passes && w.fields[idField] > r.Get("NextToken") {
			rows = append(rows, w)
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.fields[idField], b.fields[idField]) })
	next := ""
	if size := s.quirks.PageSize; size > 0 && len(rows) > size {
		rows, next = rows[:size], "<nextToken>"+rows[size-1].fields[idField]+"</nextToken>"
	}
	return answer("<%s>%s</%[1]s>%[3]s", set, each(rows, func(w row) string { return w.xml() + w.tags.xml() }), next)
}
