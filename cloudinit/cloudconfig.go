package cloudinit

import (
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
)

// commonKeys are those whose misspellings are caught. cloud-init ignores a key that it does not know.
var commonKeys = []string{"runcmd", "bootcmd", "write_files", "ssh_authorized_keys", "packages", "package_update", "package_upgrade", "timezone"}

// listKeys are those that must hold a list.
var listKeys = []string{"runcmd", "bootcmd", "write_files", "ssh_authorized_keys"}

const cloudConfigHeader = "#cloud-config\n"

// parseCloudConfig leaves out a list that has no value, on which cloud-init would fail.
func parseCloudConfig(text string, reserved []File) (document, error) {
	if err := checkNoJinja(text); err != nil {
		return document{}, err
	}
	parsed, err := parseDocument(text, checkCloudConfig)
	if err != nil {
		return document{}, err
	}
	config := document{&yaml.Node{Kind: yaml.MappingNode}}
	for key, value := range parsed.entries() {
		if value.Tag != "!!null" || !slices.Contains(listKeys, key.Value) {
			config.root.Content = append(config.root.Content, key, value)
		}
	}
	return config, checkReserved(config.get("write_files"), reserved)
}

func checkCloudConfig(key string, value *yaml.Node) error {
	for _, known := range commonKeys {
		if oneTypoApart(key, known) {
			return fmt.Errorf("cloud-init would ignore %s; write %s", key, known)
		}
	}
	switch {
	case key == "hostname", key == "fqdn":
		return fmt.Errorf("%s is set by the operator for each node; use nodeName and the group's domain", key)
	case slices.Contains(listKeys, key):
		if err := needList(key, value); err != nil {
			return err
		}
		// One such item makes cloud-init drop the whole list.
		for _, item := range value.Content {
			if key == "write_files" && (item.Kind != yaml.MappingNode || document{item}.get("path") == nil && document{item}.get("<<") == nil) {
				return fmt.Errorf("the file in line %d needs a path", item.Line)
			}
			if key != "write_files" && item.Kind != yaml.SequenceNode && item.Tag != "!!str" && item.Tag != "!!null" {
				return fmt.Errorf("the item in line %d is not text; put it in quotes", item.Line)
			}
		}
	}
	return nil
}

// oneTypoApart reports whether one added, dropped, changed or swapped letter turns a into b.
func oneTypoApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) == 1 || len(a) == 2 && b == string([]byte{a[1], a[0]})
}

func checkReserved(written *yaml.Node, reserved []File) error {
	if written == nil {
		return nil
	}
	for _, entry := range written.Content {
		name := document{entry}.get("path")
		for _, f := range reserved {
			if name != nil && path.Clean(name.Value) == path.Clean(f.Path) {
				return fmt.Errorf("line %d: the operator writes %s; use extraConfig, or another path", name.Line, f.Path)
			}
		}
	}
	return nil
}
