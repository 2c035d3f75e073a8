package cloudinit

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"regexp"
	"strings"
)

// userParts checks the user's own user data, and returns it as parts. reserved are the files that it must not write.
func userParts(text string, reserved []File) ([]part, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("the user data is larger than %d KiB; shorten it", maxYAMLBytes>>10)
	}
	text = normalizeText(text)
	switch {
	case mimeHeader.MatchString(text):
		return messageParts(text, reserved)
	case templateHeader.MatchString(text):
		return []part{newPart(typeJinja, text)}, checkTemplate(text)
	case strings.HasPrefix(text, "#!"):
		return []part{newPart(typeScript, text)}, checkNoJinja(text)
	}
	config, err := parseCloudConfig(text, reserved)
	if err != nil || len(config.root.Content) == 0 {
		return nil, err
	}
	// Written out again, since cloud-init's parser refuses some YAML that ours has accepted.
	body, err := marshal(config.root)
	return []part{newPart(typeCloudConfig, cloudConfigHeader+string(body))}, err
}

var errorPlace = regexp.MustCompile(`\A(part [0-9]+: )?line [0-9]+`)

// CheckSecretUserData says where Guest.SecretUserData is not valid, and quotes none of it.
func CheckSecretUserData(text string) error {
	_, err := secretParts(text, unitFiles)
	return err
}

// secretParts is userParts for text from a Secret. Its error tells only where the mistake is, since the usual one may quote the text.
func secretParts(text string, reserved []File) ([]part, error) {
	parts, err := userParts(text, reserved)
	if err != nil {
		return nil, fmt.Errorf("%s of the Secret's user data is not valid; to see why, try it as the cloudInit of a NodeGroup, without its secrets",
			cmp.Or(errorPlace.FindString(err.Error()), "a part"))
	}
	for _, p := range parts {
		if p.header.Get(headerMerge) == "" {
			p.header.Set(headerMerge, mergeByAdding)
		}
	}
	return parts, nil
}

// messageParts checks each part as it would be checked alone, and changes none.
func messageParts(text string, reserved []File) ([]part, error) {
	parts, err := readMessage(text)
	if err != nil {
		return nil, fmt.Errorf("the multi-part message cannot be read (%w); make it with cloud-init devel make-mime", err)
	}
	for i, p := range parts {
		switch mediaType, _, _ := mime.ParseMediaType(p.header.Get(headerType)); {
		case mediaType == typeCloudConfig && templateHeader.MatchString(p.body):
			err = fmt.Errorf("cloud-init does not render a template of the type %s; set its Content-Type to %s", typeCloudConfig, typeJinja)
		case mediaType == typeJinja, templateHeader.MatchString(p.body):
			err = checkTemplate(normalizeText(p.body))
		case mediaType == typeCloudConfig, startsCloudConfig.MatchString(p.body):
			_, err = parseCloudConfig(p.body, reserved)
		case strings.HasPrefix(mediaType, "text/"), mediaType == "":
			err = checkNoJinja(p.body)
		}
		if err != nil {
			return nil, fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return parts, nil
}

var (
	startsCloudConfig = regexp.MustCompile(`\A#cloud-config\s`)
	templateHeader    = regexp.MustCompile(`(?i)\A## *template:`)
	renderedHeader    = regexp.MustCompile(`(?m)(^|%\})\s*(#cloud-config|#cloud-boothook|#!)`)
	// jinjaVariable matches only cloud-init's own variables, since Go, Helm and Ansible templates have the same braces.
	jinjaVariable = regexp.MustCompile(`\{[{%](?:[^{}]*?[-+\s(,~])?((?:ds|v1|merged_cfg|merged_system_cfg|sys_info)[.\[][\w.]*|` +
		`(?:local_hostname|instance_id|availability_zone|cloud_name|cloud_id|distro_release|distro_version|kernel_release|public_ssh_keys)\b)[^{}]*[%}]\}`)
)

func checkTemplate(text string) error {
	switch {
	case !jinjaHeader.MatchString(text):
		return errors.New(`line 1: cloud-init renders only Jinja templates; write "## template: jinja"`)
	case !renderedHeader.MatchString(text):
		return errors.New(`line 2: cloud-init would ignore this template; put "#cloud-config" or "#!/bin/sh" on this line`)
	}
	return nil
}

// checkNoJinja finds a variable that nothing would render. Those in comments, in the format of
// cloud-init query, and in an indented template with a header of its own are meant to stay.
func checkNoJinja(text string) error {
	templateIndent := 0
	for i, line := range strings.Split(text, "\n") {
		content := strings.TrimSpace(line)
		indent := strings.Index(line, content)
		if content == "" || templateIndent > 0 && indent >= templateIndent {
			continue
		}
		if templateIndent = 0; templateHeader.MatchString(content) {
			templateIndent = indent
		}
		if content[0] == '#' || strings.Contains(content, "cloud-init query") {
			continue
		}
		if found := jinjaVariable.FindStringSubmatch(content); found != nil {
			return fmt.Errorf(`line %d: the Jinja variable %s would not be rendered; make "## template: jinja" the first line, above "#cloud-config" or "#!"`, i+1, found[1])
		}
	}
	return nil
}

// CheckSSHKey refuses what sshd would not take for a public key. Its error does not repeat the text, which may be a private key.
func CheckSSHKey(text string) error {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !sshKeyLine.MatchString(line) {
			return errors.New(`this is not a public key; give the content of the .pub file, such as "ssh-ed25519 AAAA...", not its path`)
		}
	}
	return nil
}
