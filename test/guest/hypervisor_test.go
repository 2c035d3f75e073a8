//go:build guest

package guest

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/test/sandbox/vcenter"
)

// hypervisor runs a QEMU guest for each VM that is powered on, with that VM's
// UUID, CPUs, memory, MACs and guestinfo, and carries back what the guest writes to guestinfo.
type hypervisor struct {
	mu      sync.Mutex
	current map[string]*boot
	count   int
}

// boot is one run of QEMU.
type boot struct {
	number int
	// ask presses the power button, and kill pulls the plug.
	ask, kill context.CancelFunc
	ended     chan struct{}
	written   []infoSet
}

// infoSet is one write to guestinfo.
type infoSet struct {
	Key, Value string
	At         time.Time
}

func newHypervisor() *hypervisor {
	h := &hypervisor{current: map[string]*boot{}}
	vc.OnPower(func(id string, on bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		last := h.current[id]
		if !on {
			if last != nil {
				last.ask()
			}
			return
		}
		h.count++
		asked, ask := context.WithCancel(ctx)
		killed, kill := context.WithCancel(ctx)
		b := &boot{number: h.count, ask: ask, kill: kill, ended: make(chan struct{})}
		h.current[id] = b
		go func() {
			defer GinkgoRecover()
			defer close(b.ended)
			if last != nil {
				<-last.ended
			}
			h.run(killed, asked.Done(), id, b)
		}()
	})
	return h
}

// stop ends every guest.
func (h *hypervisor) stop() {
	h.mu.Lock()
	boots := h.current
	h.current = map[string]*boot{}
	h.mu.Unlock()
	for _, b := range boots {
		b.kill()
		<-b.ended
	}
}

// written returns what a VM's guest has set a key to since it was last powered on.
func (h *hypervisor) written(id, key string) (writes []infoSet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.current[id].written {
		if w.Key == key {
			writes = append(writes, w)
		}
	}
	return writes
}

// console returns what the guest that was powered on last has printed.
func (h *hypervisor) console() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(must(os.ReadFile(consoleFile(h.count))))
}

func consoleFile(boot int) string { return filepath.Join(dir, fmt.Sprintf("console%d.log", boot)) }

func (h *hypervisor) run(killed context.Context, asked <-chan struct{}, id string, b *boot) {
	vm, found := vc.ByID(id)
	Expect(found).To(BeTrue())
	port, guestEnd, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	defer port.Close()

	cmd := exec.CommandContext(killed, "qemu-system-x86_64", qemuArgs(vm, b.number)...)
	cmd.ExtraFiles, cmd.Stderr, cmd.SysProcAttr = []*os.File{guestEnd}, GinkgoWriter, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	monitor := must(cmd.StdinPipe())
	Expect(cmd.Start()).To(Succeed())
	Expect(guestEnd.Close()).To(Succeed())
	go func() {
		select {
		case <-asked:
			_, _ = io.WriteString(monitor, "system_powerdown\n") // It may have ended already.
		case <-b.ended:
		}
	}()

	for lines := bufio.NewScanner(port); lines.Scan(); {
		key, encoded, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		value := string(must(base64.StdEncoding.DecodeString(encoded)))
		h.mu.Lock()
		b.written = append(b.written, infoSet{key, value, time.Now()})
		h.mu.Unlock()
		if _, exists := vc.ByID(id); exists {
			Expect(vm.SetGuestInfo(ctx, key, value)).To(Succeed())
		}
	}
	if err := cmd.Wait(); killed.Err() == nil {
		Expect(err).NotTo(HaveOccurred(), "QEMU failed")
	}
}

func qemuArgs(vm vcenter.VM, boot int) []string {
	disk := filepath.Join(dir, vm.UUID+".qcow2")
	if _, err := os.Stat(disk); err != nil {
		run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(image, "base.raw"), disk)
	}
	args := []string{
		"-accel", "tcg,thread=multi", "-machine", "q35,vmport=off", "-nodefaults", "-display", "none", "-monitor", "stdio",
		"-smp", fmt.Sprint(vm.CPUs), "-m", fmt.Sprint(vm.MemoryMiB), "-uuid", vm.UUID,
		// cloud-init reads guestinfo only on hardware of this name, and systemd believes the name only if the CPU gives no other.
		"-cpu", "qemu64,tcg-cpuid=off", "-smbios", "type=1,manufacturer=VMware,, Inc.,product=VMware7,,1",
		"-kernel", filepath.Join(image, "vmlinuz"), "-initrd", filepath.Join(image, "initrd.img"),
		"-append", "root=/dev/vda rw console=ttyS0 mitigations=off quiet",
		"-drive", "if=virtio,cache=unsafe,file=" + disk, "-device", "virtio-rng-pci",
		"-serial", "file:" + consoleFile(boot), "-serial", "file:/dev/fd/3",
	}
	for i, nic := range vm.NICs {
		tap := fmt.Sprintf("tap%d-%d", boot, i)
		ip("tuntap add mode tap name " + tap)
		ip("link set " + tap + " up master " + bridges[nic.Network])
		args = append(args, "-netdev", fmt.Sprintf("tap,id=%s,ifname=%[1]s,script=no,downscript=no", tap),
			"-device", fmt.Sprintf("vmxnet3,netdev=%s,mac=%s,romfile=", tap, nic.MAC))
	}
	for key, value := range vm.ExtraConfig {
		if strings.HasPrefix(key, "guestinfo.") && value != "" {
			args = append(args, "-fw_cfg", "name=opt/"+key+",file="+write(fmt.Sprintf("guestinfo%d/%s", boot, key), value))
		}
	}
	return args
}
