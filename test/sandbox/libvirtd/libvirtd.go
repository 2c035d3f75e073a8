// Package libvirtd runs a real, private libvirtd, whose guests QEMU emulates. It needs root, and a network namespace of its own.
package libvirtd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/managednode/operator/api/v1alpha1"
)

//go:embed host.sh
var hostScript string

// Pool is the name of each host's storage pool.
const Pool = "default"

const startTimeout = time.Minute

// Host is one hypervisor.
type Host struct {
	Name string
	// Dir has its socket, its log and its configuration.
	Dir string

	process  *exec.Cmd
	commands io.WriteCloser
	// flags are libvirtd's.
	flags string
}

// CheckNamespace refuses a network namespace that is in use, since a host adds bridges and listens on loopback.
func CheckNamespace() error {
	interfaces, err := net.Interfaces()
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		return errors.New("this is not a fresh network namespace; run this through make")
	}
	return err
}

// Start starts a host that has an empty storage pool.
func Start(ctx context.Context, name string) (*Host, error) {
	dir, err := os.MkdirTemp("", "managednode-libvirt-")
	if err != nil {
		return nil, err
	}
	h := &Host{Name: name, Dir: dir}
	err = errors.Join(
		os.Mkdir(h.PoolDir(), 0o700), os.Mkdir(filepath.Join(dir, "etc"), 0o700),
		h.write("etc/libvirtd.conf", fmt.Sprintf("unix_sock_dir = %q\nauth_unix_rw = \"none\"\n", dir)),
		h.write("etc/qemu.conf", "user = \"root\"\ngroup = \"root\"\nnamespaces = []\ncgroup_controllers = []\n"))
	if err == nil {
		err = h.PowerOn(ctx)
	}
	for _, args := range [][]string{{"pool-define-as", Pool, "dir", "--target", h.PoolDir()}, {"pool-start", Pool}, {"pool-autostart", Pool}} {
		if err == nil {
			_, err = h.Virsh(ctx, args...)
		}
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) write(name, content string) error {
	return os.WriteFile(filepath.Join(h.Dir, name), []byte(content), 0o600)
}

// Socket is libvirtd's.
func (h *Host) Socket() string { return filepath.Join(h.Dir, "libvirt-sock") }

// PoolDir is the folder of the storage pool.
func (h *Host) PoolDir() string { return filepath.Join(h.Dir, "pool") }

// Spec returns the host as a NodeGroup lists it, reached by its socket.
func (h *Host) Spec() v1alpha1.LibvirtHost {
	return v1alpha1.LibvirtHost{Name: v1alpha1.Name(h.Name), URI: "qemu:///system?socket=" + h.Socket()}
}

// PowerOn boots the host.
func (h *Host) PowerOn(ctx context.Context) (err error) {
	log, err := os.OpenFile(filepath.Join(h.Dir, "host.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// The script ends when its input does, which it also does if this process is killed.
	h.process = exec.CommandContext(context.WithoutCancel(ctx), "unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", hostScript, "sh", h.Dir)
	h.process.Stdout, h.process.Stderr, h.process.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	if h.commands, err = h.process.StdinPipe(); err != nil {
		return err
	}
	if err := h.process.Start(); err != nil {
		return err
	}
	return h.StartDaemon(ctx)
}

// PowerOff ends the host with all its guests.
func (h *Host) PowerOff() {
	if h.process != nil && h.process.Process != nil {
		_ = h.commands.Close()
		_ = h.process.Wait() // Its exit code is that of the last command.
	}
	h.process = nil
}

// Close also removes its files.
func (h *Host) Close() error {
	h.PowerOff()
	return os.RemoveAll(h.Dir)
}

func (h *Host) run(command string) error {
	_, err := fmt.Fprintln(h.commands, command)
	return err
}

// StartDaemon starts libvirtd, and waits until it answers.
func (h *Host) StartDaemon(ctx context.Context) error {
	if err := h.run("libvirtd " + h.flags + " & daemon=$!"); err != nil {
		return err
	}
	var last error
	if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, last = h.Virsh(ctx, "version")
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("libvirtd did not start: %w: %s", last, h.Log())
	}
	return nil
}

// KillDaemon ends libvirtd with no chance to clean up. Its guests keep running.
func (h *Host) KillDaemon(ctx context.Context) error {
	if err := h.run("kill -9 $daemon; wait $daemon; rm " + h.Socket()); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, time.Millisecond, startTimeout, true, func(context.Context) (bool, error) {
		_, err := os.Stat(h.Socket())
		return err != nil, nil
	})
}

// Freeze stops a domain's QEMU process, and says so in the log.
func (h *Host) Freeze(domain string) error {
	return h.run(fmt.Sprintf("kill -STOP $(cat /run/libvirt/qemu/%s.pid) && echo %[1]s is frozen", domain))
}

// Log returns what the host's daemons have printed.
func (h *Host) Log() string {
	text, _ := os.ReadFile(filepath.Join(h.Dir, "host.log")) // It only explains another failure.
	return string(text)
}

// Virsh runs libvirt's own client.
func (h *Host) Virsh(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "virsh", append([]string{"--quiet", "--connect", "qemu+unix:///system?socket=" + h.Socket()}, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("virsh %v: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// AddNetwork defines and starts a network, whose XML has the given elements besides its name.
func (h *Host) AddNetwork(ctx context.Context, name, elements string) error {
	err := h.write("network.xml", "<network><name>"+name+"</name>"+elements+"</network>")
	for _, args := range [][]string{{"net-define", filepath.Join(h.Dir, "network.xml")}, {"net-start", name}, {"net-autostart", name}} {
		if err == nil {
			_, err = h.Virsh(ctx, args...)
		}
	}
	return err
}

// Leftovers names every domain, every UEFI variable store, and every file in the pool but those to keep.
func (h *Host) Leftovers(ctx context.Context, keep ...string) ([]string, error) {
	domains, err := h.Virsh(ctx, "list", "--all", "--name")
	names := strings.Fields(domains)
	for _, pattern := range []string{"pool/*", "var/lib/qemu/nvram/*"} {
		files, _ := filepath.Glob(filepath.Join(h.Dir, pattern)) // The patterns are valid.
		for _, file := range files {
			if !slices.Contains(keep, filepath.Base(file)) {
				names = append(names, filepath.Base(file))
			}
		}
	}
	return names, err
}
