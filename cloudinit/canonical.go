package cloudinit

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The canonical forms are stored, as digests, for the life of a machine. Any change to their
// output makes existing machines look as if they needed replacing.

// CanonicalUserData returns the same string for any two texts that mean the same to cloud-init, and "" for one
// that is empty. A cloud-config is compared by its values. Any other text is compared as written,
// except for a byte order mark, line endings and blank lines at its end.
func CanonicalUserData(text string) string {
	text = normalizeText(text)
	if strings.HasPrefix(text, "#!") || jinjaHeader.MatchString(text) || mimeHeader.MatchString(text) {
		return canonicalText(text)
	}
	return canonicalizer{pythonNonString}.document(text)
}

// CanonicalYAML is CanonicalUserData for an extraConfig, which a Go program reads.
func CanonicalYAML(text string) string {
	return canonicalizer{goNonString}.document(normalizeText(text))
}

// CanonicalSSHKey returns a line of authorized_keys without its comment and extra white space.
func CanonicalSSHKey(line string) string {
	if found := sshKeyLine.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
		return strings.TrimSpace(found[1] + " " + found[2] + " " + found[3])
	}
	return strings.TrimSpace(line)
}

var (
	// sshKeyLine captures the options, the type and the key. White space in the options must be quoted.
	sshKeyLine = regexp.MustCompile(`\A(?:((?:[^\s"]|"(?:[^"\\\n]|\\.)*")+)[ \t]+)??((?:ssh|ecdsa|sk|rsa)-[-a-z0-9@.]+)[ \t]+([A-Za-z0-9+/]+=*)(?:[ \t].*)?\z`)

	jinjaHeader = regexp.MustCompile(`(?i)\A## *template: *jinja *\n`)
	mimeHeader  = regexp.MustCompile(`(?i)\A(?:[-a-z]+:.*\n|[ \t].*\n)*?content-type:\s*multipart/`)
)

// normalizeText removes what editors add.
func normalizeText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

var trailingBlankLines = regexp.MustCompile(`\n[ \t\n]*\z`)

func canonicalText(text string) string {
	return "text:" + trailingBlankLines.ReplaceAllString(text, "")
}

// The plain scalars of YAML 1.1 that are not strings.
var (
	yamlNull    = regexp.MustCompile(`\A(|~|null|Null|NULL)\z`)
	yamlTrue    = regexp.MustCompile(`\A(true|True|TRUE|yes|Yes|YES|on|On|ON)\z`)
	yamlFalse   = regexp.MustCompile(`\A(false|False|FALSE|no|No|NO|off|Off|OFF)\z`)
	yamlInteger = regexp.MustCompile(`\A[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)\z`)

	pythonNonString = regexp.MustCompile(`\A(=|` + yamlSpecial + `|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?|([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?)\z`)
	goNonString     = regexp.MustCompile(`\A([yYnN]|` + yamlSpecial + `|[-+]?0o[0-7_]+|[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?)\z`)
)

// yamlSpecial matches infinity, NaN and timestamps.
const yamlSpecial = `[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt \t]+[0-9]{1,2}:[0-9]{2}:[0-9]{2}[-+0-9.:Z \t]*)?`

// canonicalizer writes a tree much like JSON with sorted keys.
type canonicalizer struct {
	// nonString matches the other plain scalars that the consumer does not read as strings. They are compared as written.
	nonString *regexp.Regexp
}

func (c canonicalizer) document(text string) string {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	switch root, err := parseYAML(text); {
	case err == nil && (root == nil || root.Kind == yaml.MappingNode && len(root.Content) == 0):
		return ""
	case err != nil || root.Kind != yaml.MappingNode:
		return canonicalText(text)
	default:
		return c.value(root)
	}
}

func (c canonicalizer) value(n *yaml.Node) string {
	var items []string
	switch n.Kind {
	case yaml.MappingNode:
		entries := c.entries(n)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			items = append(items, key+":"+c.value(entries[key]))
		}
		return "{" + strings.Join(items, ",") + "}"
	case yaml.SequenceNode:
		for _, item := range n.Content {
			items = append(items, c.value(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return c.scalar(n)
}

// entries resolves <<: a mapping's own keys win, and then the earlier source.
func (c canonicalizer) entries(n *yaml.Node) map[string]*yaml.Node {
	own, all := map[string]*yaml.Node{}, map[string]*yaml.Node{}
	for key, value := range (document{n}).entries() {
		if key.Tag != "!!merge" {
			own[c.scalar(key)] = value
			continue
		}
		for _, source := range slices.Backward(mergeSources(value)) {
			maps.Copy(all, c.entries(source))
		}
	}
	maps.Copy(all, own)
	return all
}

func (c canonicalizer) scalar(n *yaml.Node) string {
	asString := strconv.QuoteToASCII(n.Value)
	switch {
	case n.Style&yaml.TaggedStyle != 0:
		return n.Tag + asString
	case n.Style != 0:
		return asString
	case yamlNull.MatchString(n.Value):
		return "null"
	case yamlTrue.MatchString(n.Value):
		return "true"
	case yamlFalse.MatchString(n.Value):
		return "false"
	case yamlInteger.MatchString(n.Value):
		if number, ok := new(big.Int).SetString(strings.ReplaceAll(n.Value, "_", ""), 0); ok {
			return number.String()
		}
		return "plain" + asString
	case c.nonString.MatchString(n.Value):
		return "plain" + asString
	}
	return asString
}
