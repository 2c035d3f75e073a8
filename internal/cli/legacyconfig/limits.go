package legacyconfig

import (
	"fmt"
	"regexp"

	"github.com/managednode/operator/internal/cli/textfile"
)

// The limits are far above a real config, which has a few groups and some hundred values. docs/reference/plugin.md lists them.
const (
	// MaxFileMiB is the size of the largest config.
	MaxFileMiB = 1
	maxDepth   = 64
	maxValues  = 10_000
	maxGroups  = 100
)

// token matches the punctuation of JSON, and the strings and comments in which it has no meaning.
var token = regexp.MustCompile(`"(?s:\\.|[^"\\])*"?|//.*|/\*(?s:.*?)(?:\*/|\z)|[\[\]{},]`)

// checkLimits runs before the parser, which has no limit of its own.
func checkLimits(file textfile.File) error {
	depth, values := 0, 0
	for _, at := range token.FindAllStringIndex(file.Text, -1) {
		switch file.Text[at[0]] {
		case '[', '{':
			depth, values = depth+1, values+1
		case ']', '}':
			depth--
		case ',':
			values++
		}
		if depth > maxDepth {
			return fmt.Errorf("%s:%d: values are nested more than %d levels deep; remove this key from the config", file.Name, file.Lines().At(at[0]), maxDepth)
		}
		if values > maxValues {
			return fmt.Errorf("%s:%d: the config has more than %d values; import a few groups at a time", file.Name, file.Lines().At(at[0]), maxValues)
		}
	}
	return nil
}
