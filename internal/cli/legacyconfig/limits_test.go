package legacyconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/managednode/operator/internal/cli/textfile"
)

func TestLimits(t *testing.T) {
	extra := func(value string) string { return config(`"x": `+value+`,`, "", `"dhcp": true`) }
	var groups strings.Builder
	for i := range maxGroups + 1 {
		fmt.Fprintf(&groups, `"g%d": {},`, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"at the depth limit":    {extra(strings.Repeat("[", maxDepth-1) + strings.Repeat("]", maxDepth-1)), ""},
		"deep":                  {extra(strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)), "f:2: values are nested"},
		"brackets in a string":  {extra(`"\"` + strings.Repeat("[", 100) + `"`), ""},
		"brackets in a comment": {extra("1 /* " + strings.Repeat("[", 100) + " */ // " + strings.Repeat("{", 100) + "\n"), ""},
		"many values":           {extra("[" + strings.Repeat("1,", maxValues) + "]"), "f:2: the config has more than"},
		"many groups":           {`{"vmware": {` + groups.String() + "}}", "f:1: vmware: has more than"},
	} {
		_, err := Import(t.Context(), textfile.File{Name: "f", Text: c.text}, Options{})
		if (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
