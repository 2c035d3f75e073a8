//go:build guest

package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/test/sandbox"
	simulated "github.com/managednode/operator/test/sandbox/guest"
)

// inGuestRoot runs one of the guest's programs on the host, with content at the given path below /mnt.
func inGuestRoot(file, content string, command ...string) (string, error) {
	source := GinkgoT().TempDir()
	Expect(os.MkdirAll(filepath.Dir(filepath.Join(source, file)), 0o700)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(source, file), []byte(content), 0o600)).To(Succeed())
	const enter = `mount --bind "$1" "$2/mnt" && root=$2 && shift 2 && exec chroot "$root" "$@"`
	out, err := exec.CommandContext(ctx, "unshare", append([]string{"--mount", "sh", "-c", enter, "sh", source, filepath.Join(image, "rootfs")}, command...)...).CombinedOutput()
	return string(out), err
}

// validator is one of the guest's own checks, and a change that it must notice.
type validator struct {
	file, command string
	from, to      string
}

var (
	cloudInit = validator{"user-data", "cloud-init schema --config-file /mnt/user-data", "#cloud-config\n", "#cloud-config\npackages: 1\n"}
	netplan   = validator{"etc/netplan/50.yaml", "netplan generate --root-dir /mnt", "ethernets:", "ethernet:"}
	kubeadm   = validator{"kubeadm.yaml", "kubeadm config validate --config /mnt/kubeadm.yaml", "kubeletExtraArgs:", "kubeletArgs:"}
)

func (v validator) accept(content string) {
	GinkgoHelper()
	out, err := inGuestRoot(v.file, content, strings.Fields(v.command)...)
	Expect(err).NotTo(HaveOccurred(), out)
	Expect(strings.ToLower(out)).NotTo(ContainSubstring("conflicting default route"))
	_, err = inGuestRoot(v.file, strings.Replace(content, v.from, v.to, 1), strings.Fields(v.command)...)
	Expect(err).To(HaveOccurred(), "%s accepts anything", v.command)
}

var _ = Describe("Every golden output", func() {
	golden := func(pattern string) (files []string) {
		files = must(filepath.Glob(filepath.Join(sandbox.Root(), "cloudinit", "testdata", pattern)))
		Expect(files).NotTo(BeEmpty())
		return files
	}

	It("of user data passes cloud-init schema, and its JoinConfiguration kubeadm config validate", func() {
		configurations, checked := 0, map[string]bool{}
		for _, file := range golden("*.userdata.txt") {
			By(filepath.Base(file))
			text := must(os.ReadFile(file))
			for _, part := range must(simulated.Parts(text)) {
				if part.Type == "text/cloud-config" && !checked[part.Body] {
					cloudInit.accept(part.Body)
					checked[part.Body] = true
				}
			}
			for path, content := range must(simulated.Files(text)) {
				if filepath.Base(path) == kubeadm.file {
					// kubeadm wants its discovery file to exist.
					kubeadm.accept(strings.Replace(content, cloudinit.Dir+"/discovery.conf", "/mnt/"+kubeadm.file, 1))
					configurations++
				}
			}
		}
		Expect(configurations).NotTo(BeZero())
	})

	It("of metadata passes netplan generate", func() {
		for _, file := range golden("*.metadata.yaml") {
			By(filepath.Base(file))
			var metadata struct{ Network yaml.Node }
			Expect(yaml.Unmarshal(must(os.ReadFile(file)), &metadata)).To(Succeed())
			netplan.accept(string(must(yaml.Marshal(metadata))))
		}
	})
})
