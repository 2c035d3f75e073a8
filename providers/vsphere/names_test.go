package vsphere

import (
	"path"
	"testing"

	. "github.com/onsi/gomega"
)

func TestFind(t *testing.T) {
	names := tree{root: ref{Type: kindFolder, Value: "id:/"}, entities: map[ref]entity{}}
	add := func(kind string, paths ...string) {
		for _, p := range paths {
			names.entities[ref{Type: kind, Value: "id:" + p}] = entity{name: path.Base(p), parents: []ref{{Type: kindFolder, Value: "id:" + path.Dir(p)}}}
		}
	}
	add(kindFolder, "/vm", "/vm/a", "/vm/50%25", "/other")
	add(kindVM, "/vm/t1", "/vm/t[1]", "/vm/t[2", "/vm/a/b", "/vm/a%2fb", "/vm/a%252fb", "/vm/c%2fd", "/vm/50%25/e%5cf", "/vm/a/t1", "/vm/.g", "/vm/%2fh%2f", "/other/x")

	for text, want := range map[string][]string{
		"b":             {"/vm/a/b"},
		"t1":            {"/vm/t1", "/vm/a/t1"},
		"./t1":          {"/vm/t1"},
		"/vm//a/t1/":    {"/vm/a/t1"},
		"id:/vm/t1":     {"/vm/t1"},
		"t[1]":          {"/vm/t[1]"},
		`t\[1\]`:        {"/vm/t[1]"},
		"t[2":           {"/vm/t[2"},
		"a/b":           {"/vm/a/b"},
		"a%2fb":         {"/vm/a%2fb"},
		"a%252fb":       {"/vm/a%252fb"},
		"c/d":           {"/vm/c%2fd"},
		"c%2Fd":         {"/vm/c%2fd"},
		`50%/e\f`:       {"/vm/50%25/e%5cf"},
		`/vm/50%25/e\f`: {"/vm/50%25/e%5cf"},
		".g":            {"/vm/.g"},
		"/h/":           {"/vm/%2fh%2f"},
		"*/t?":          {"/vm/a/t1"},
		"/other/x":      {"/other/x"},
		"/other/...":    {"/other/x"},
		"x":             nil,
		"a":             nil,
	} {
		var got []string
		for _, r := range names.find(text, ref{Type: kindFolder, Value: "id:/vm"}, kindVM) {
			got = append(got, names.path(r))
		}
		NewWithT(t).Expect(got).To(ConsistOf(want), text)
	}
}
