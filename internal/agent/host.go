// Package agent carries out a cloudinit.Task on a node.
//
// The Job's pod only hands the task to a systemd unit, and follows it. So the work, and its rollback, go on
// while the kubelet or the network is down, and resume after a reboot. The pod's exit code is the only report.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/managednode/operator/cloudinit"
)

// The agent's files on a node. taskDir goes when its task ends.
const (
	agentDir   = cloudinit.Dir + "/agent"
	taskDir    = agentDir + "/task"
	resultsDir = agentDir + "/results"
	unit       = "managednode-agent.service"
	unitFile   = "/etc/systemd/system/" + unit
	searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Host is a node's operating system.
type Host struct {
	// Root precedes every path. It is empty on a node.
	Root string
	// Shell runs a script in cloudinit.Dir, and returns its output.
	Shell func(ctx context.Context, script string) (string, error)
	// Answers reports whether the server at a URL responds.
	Answers func(ctx context.Context, url string) bool
	// Second is the unit of all waits.
	Second time.Duration
}

// ThisHost is the one that the process has as its root.
func ThisHost() Host { return Host{Shell: runShell, Answers: answers, Second: time.Second} }

func runShell(ctx context.Context, script string) (string, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-euc", script)
	cmd.Dir, cmd.Env = cloudinit.Dir, []string{"PATH=" + searchPath, "HOME=/root", "LC_ALL=C", "TASK_DIR=" + taskDir}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // The script has left a daemon running.
	}
	return string(out), err
}

// maxOutput leaves room for two in a condition.
const maxOutput = 400

var passwordInURL = regexp.MustCompile(`(://[^/:@ ]*:)[^@ ]*@`)

// run returns an error that ends with the end of the script's output.
func (h Host) run(ctx context.Context, script string) error {
	if script == "" {
		return nil
	}
	out, err := h.Shell(ctx, script)
	out = passwordInURL.ReplaceAllString(out, "$1***@")
	if fmt.Print(out); err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = errors.New("it did not end in time")
	}
	out = strings.Join(strings.Fields(out), " ")
	return fmt.Errorf("%w: %s", err, strings.ToValidUTF8(out[max(0, len(out)-maxOutput):], ""))
}

// sleep returns false if ctx ends first.
func (h Host) sleep(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(h.Second):
		return true
	}
}

// glob returns the regular files that match.
func (h Host) glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(h.Root + pattern) // The patterns are well formed.
		for _, path := range found {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, strings.TrimPrefix(path, h.Root))
			}
		}
	}
	return paths
}

// links returns the target of each symbolic link that matches, and the regular files that they lead to.
func (h Host) links(patterns ...string) (targets map[string]string, files []string) {
	targets = map[string]string{}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(h.Root + pattern)
		for _, path := range found {
			if target, err := os.Readlink(path); err == nil {
				targets[strings.TrimPrefix(path, h.Root)] = target
				end, _ := filepath.EvalSymlinks(path) // It is empty for a broken link.
				files = append(files, h.glob(strings.TrimPrefix(end, h.Root))...)
			}
		}
	}
	return targets, files
}

// file is a file's whole state.
type file struct {
	Path     string      `json:"path"`
	Content  []byte      `json:"content"`
	Mode     fs.FileMode `json:"mode"`
	UID, GID int
}

// rootOwnedFile returns a file of the user that the agent runs as.
func rootOwnedFile(path string, content []byte, mode fs.FileMode) file {
	return file{path, content, mode, os.Getuid(), os.Getgid()}
}

func (h Host) read(path string) (f file, err error) {
	info, err := os.Stat(h.Root + path)
	if err != nil {
		return f, err
	}
	f = file{Path: path, Mode: info.Mode().Perm()}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		f.UID, f.GID = int(owner.Uid), int(owner.Gid)
	}
	f.Content, err = os.ReadFile(h.Root + path)
	return f, err
}

// write leaves either the old file or the new one after a crash.
func (h Host) write(f file) error {
	dir := filepath.Dir(h.Root + f.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".managednode-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(f.Content)
	if err := errors.Join(err, temp.Chown(f.UID, f.GID), temp.Chmod(f.Mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), h.Root+f.Path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// load reports false if there is no such file.
func load[T any](h Host, path string) (value T, found bool, err error) {
	content, err := os.ReadFile(h.Root + path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, true, err
}

func store[T any](h Host, path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return h.write(rootOwnedFile(path, content, 0o600))
}
