package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/managednode/operator/cloudinit"
)

// editKeys changes the files that cloud-init has put the keys in: the default user's, and root's if that has one of them.
func (w *worker) editKeys(ctx context.Context, step cloudinit.Step) error {
	edit := step.SSHKeys
	if edit == nil {
		return nil
	}
	var ids []string
	for _, key := range edit.Keys {
		ids = append(ids, cloudinit.KeyID(key))
	}
	remembered, err := remember(w, "ssh-keys", ids)
	if err != nil {
		return err
	}
	accounts, err := w.accounts()
	if err != nil {
		return err
	}
	user, err := w.defaultUser(accounts)
	if err != nil {
		return err
	}
	for _, name := range slices.Compact([]string{user, "root"}) {
		if err := w.editAuthorizedKeys(ctx, accounts[name], name == user, slices.Concat(edit.Old, remembered), edit.Keys); err != nil {
			return err
		}
	}
	return w.editSystemConfig(edit.Keys)
}

type account struct {
	name, home string
	uid, gid   int
}

func (w *worker) accounts() (map[string]account, error) {
	passwd, err := w.read("/etc/passwd")
	accounts := map[string]account{}
	for line := range strings.Lines(string(passwd.Content)) {
		if f := strings.Split(line, ":"); len(f) == 7 {
			uid, _ := strconv.Atoi(f[2]) // The system has checked both.
			gid, _ := strconv.Atoi(f[3])
			accounts[f[0]] = account{f[0], f[5], uid, gid}
		}
	}
	return accounts, err
}

// defaultUser reads cloud-init's configuration, with the most specific file last. A default user that was never created does not count.
func (w *worker) defaultUser(accounts map[string]account) (user string, _ error) {
	for _, path := range w.glob("/etc/cloud/cloud.cfg", "/etc/cloud/cloud.cfg.d/*.cfg", "/var/lib/cloud/instance/vendor-cloud-config.txt", "/var/lib/cloud/instance/cloud-config.txt") {
		config, err := w.readYAML(path)
		if err != nil {
			continue // cloud-init skips it too.
		}
		for _, keys := range [][]string{{"system_info", "default_user", "name"}, {"user"}, {"user", "name"}} {
			if name := child(config.root, keys...); name != nil && accounts[name.Value].name != "" {
				user = name.Value
			}
		}
	}
	if user == "" {
		return "", errors.New("cloud-init's default user does not exist on the node; name an account under user in a file in /etc/cloud/cloud.cfg.d")
	}
	return user, nil
}

// keysFile returns the first file that sshd reads, which is the one that cloud-init prefers.
func (w *worker) keysFile(ctx context.Context, a account) (string, error) {
	config, _ := w.Shell(ctx, "sshd -T 2>/dev/null | sed -n 's/^authorizedkeysfile //p'") // Without an answer, the default applies.
	pattern, _, _ := strings.Cut(strings.TrimSpace(config), " ")
	home, err := filepath.EvalSymlinks(w.Root + a.home)
	path := strings.NewReplacer("%h/", "", "%u", a.name, "%U", strconv.Itoa(a.uid)).Replace(cmp.Or(pattern, ".ssh/authorized_keys"))
	if filepath.IsAbs(path) || err != nil {
		return path, err
	}
	// The account could lead root to any file.
	for part := path; part != "."; part = filepath.Dir(part) {
		if info, err := os.Lstat(filepath.Join(home, part)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fmt.Errorf("%s is a symbolic link; replace it with what it leads to", filepath.Join(a.home, part))
		}
	}
	return filepath.Join(a.home, path), nil
}

// rootRefusal is part of the options with which cloud-init keeps a key from logging in as root.
const rootRefusal = "Please login as"

func (w *worker) editAuthorizedKeys(ctx context.Context, a account, isDefault bool, old, keys []string) error {
	path, err := w.keysFile(ctx, a)
	if err != nil {
		return err
	}
	f, err := w.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		f, err = file{Path: path, Mode: 0o600, UID: a.uid, GID: a.gid}, nil
	}
	var lines, found []string
	for line := range strings.Lines(string(f.Content)) {
		id := cloudinit.KeyID(line)
		if id != "" && (slices.Contains(old, id) || isDefault && slices.ContainsFunc(keys, func(key string) bool { return cloudinit.KeyID(key) == id })) {
			found = append(found, line)
		} else {
			lines = append(lines, strings.TrimSuffix(line, "\n")+"\n")
		}
	}
	if err != nil || !isDefault && len(found) == 0 {
		return err
	}
	var refusal string
	if i := slices.IndexFunc(found, func(line string) bool { return strings.Contains(line, rootRefusal) }); i >= 0 && a.name == "root" {
		refusal, _ = cloudinit.KeyOptions(found[i])
	}
	for _, key := range keys {
		options, rest := cloudinit.KeyOptions(key)
		if line := strings.TrimSpace(cmp.Or(refusal, options)+" "+rest) + "\n"; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if dir := w.Root + filepath.Dir(path); os.Mkdir(dir, 0o700) == nil {
		err = os.Lchown(dir, a.uid, a.gid)
	}
	f.Content = []byte(strings.Join(lines, ""))
	return errors.Join(err, w.replace(f), w.run(ctx, "! command -v restorecon >/dev/null || restorecon -R "+quote(filepath.Dir(path))))
}

// editSystemConfig keeps the old keys from coming back if cloud-init ever runs again.
func (w *worker) editSystemConfig(keys []string) error {
	config, err := w.readYAML(cloudinit.SystemConfigPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	user := &yaml.Node{Kind: yaml.MappingNode}
	setChild(user, "ssh_authorized_keys", textList(keys))
	setChild(config.root, "user", user)
	return w.writeYAML(config)
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
