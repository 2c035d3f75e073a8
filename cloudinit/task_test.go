package cloudinit

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// runTask writes the files of an edit's steps, and runs their scripts or, with undo, their rollbacks.
func (g testGuest) runTask(e Edit, m Machine, d Distribution, undo bool) error {
	g.t.Helper()
	task, err := NewTask(e, m, d)
	if err != nil {
		g.t.Fatal(err)
	}
	g.write(Dir+"/task/.keep", "")
	for _, step := range task.Steps {
		if undo {
			step.Shell, step.Files = step.Undo, nil
		}
		shell := "cd " + Dir + "\nTASK_DIR=" + Dir + "/task\n"
		if !undo {
			shell += "rm -f " + strings.Join(step.Owns, " ") + "\n"
		}
		for _, f := range step.Files {
			shell += writeText(f.Path, strings.TrimSuffix(f.Content, "\n")+"\n")
		}
		g.write("/step", guestFolders.ReplaceAllString(shell+step.Shell, g.root+"$0"))
		if out, err := g.sh("-eu", g.root+"/step"); err != nil {
			return fmt.Errorf("%s: %w: %s", step.Name, err, out)
		}
	}
	return nil
}

var kubeadmOnly = Kubeadm{Version: OldestKubeadm}

func TestATaskWritesTheFilesOfAFirstBoot(t *testing.T) {
	g, m := NewWithT(t), site()
	for _, d := range []Distribution{kubeadmOnly, K3s{}, RKE2{}} {
		task, err := NewTask(Edit{TrustedCAs: true, Proxy: true, Registries: true, NTP: true, Kernel: true}, m, d)
		g.Expect(err).NotTo(HaveOccurred())
		p, _ := d.plan(m)
		var inPlace, atBoot []File
		for _, step := range task.Steps {
			inPlace = append(inPlace, step.Files...)
		}
		with, _ := d.plan(Machine{})
		for _, f := range append(m.Guest.files(m, p), p.files...) {
			if !strings.Contains(fmt.Sprint(with.files, Dir+"/early.sh", Dir+"/secret-commands"), f.Path) {
				atBoot = append(atBoot, f)
			}
		}
		g.Expect(inPlace).To(And(ConsistOf(atBoot), Not(BeEmpty())))
	}
}

func TestGuestSettingsCanBeTakenBack(t *testing.T) {
	t.Parallel()
	const (
		chrony = "pool image.example.com iburst\nmakestep 1 3\n"
		dnf    = "[main]\ngpgcheck=1\n"
		config = "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"/etc/containerd/certs.d\"\n"
		nvidia = "[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.nvidia]\n"
	)
	expect, g := NewWithT(t).Expect, newTestGuest(t, map[string]string{"chronyd": "", "modprobe": "", "sysctl": `[ "$1" != -n ] || echo 65530; log sysctl "$@"`})
	g.write("/etc/chrony/chrony.conf", chrony)
	g.write("/etc/dnf/dnf.conf", dnf)
	g.write(containerdConfig, config)
	edit := Edit{Proxy: true, Registries: true, NTP: true, Kernel: true}
	for range 2 {
		expect(g.runTask(edit, site(), kubeadmOnly, false)).To(Succeed())
		expect(g.read("/etc/chrony/chrony.conf")).To(MatchRegexp(`\Ainclude \S+\n#managednode pool .*\nmakestep 1 3\n\z`))
		expect(g.read("/etc/chrony/managednode-ntp.conf")).To(HavePrefix("server " + site().Guest.NTPServers[0]))
		expect(strings.Count(g.read("/etc/dnf/dnf.conf"), "proxy=http")).To(Equal(1))
		expect(strings.Count(g.read(containerdConfig), "auth = ")).To(Equal(len(logins(site().Guest.Registries))))
	}
	g.write(containerdConfig, g.read(containerdConfig)+nvidia)
	expect(g.runTask(edit, Machine{}, kubeadmOnly, false)).To(Succeed())
	expect([]string{g.read("/etc/chrony/chrony.conf"), g.read("/etc/dnf/dnf.conf"), strings.ReplaceAll(g.read(containerdConfig), g.root, "")}).To(Equal([]string{chrony, dnf, config + nvidia}))
	expect(g.read("/log")).To(MatchRegexp(`sysctl -q -w \S+=65530`))
}

func TestInstallingAVersion(t *testing.T) {
	const newK3s = "#!/bin/sh\necho k3s version v1.34.3+k3s1\n"
	curl := func(sum string) string {
		return `log curl "$@"; case $* in *sha256sum-*) printf '` + sum + `  k3s%s\n' '' -arm64 ;; *) while [ "$1" != --output ]; do shift; done; printf '` + newK3s + `' >"$2" ;; esac`
	}
	reports := func(name, format string) string {
		return `log ` + name + ` "$@"; echo ` + format + `$(cat "$ROOT/version")`
	}
	for name, c := range map[string]struct {
		d         Distribution
		command   string
		programs  map[string]string
		log, fail string
	}{
		"k3s":            {d: K3s{}, programs: map[string]string{"curl": curl(fmt.Sprintf("%x", sha256.Sum256([]byte(newK3s))))}, log: `releases/download/v1.34.3%2Bk3s1/k3s`},
		"a bad digest":   {d: K3s{}, programs: map[string]string{"curl": curl(strings.Repeat("0", 64))}, fail: "did NOT match"},
		"a command":      {d: kubeadmOnly, command: "echo \"$KUBERNETES_VERSION\" >\"$ROOT/version\"\r\nlog 'it'\\''s mine'\r\n", log: `(?s)it's mine\n.*kubeadm upgrade node`},
		"with no effect": {d: kubeadmOnly, command: "true", fail: "not of the version 1.34.3"},
		"dnf": {
			d: kubeadmOnly, programs: map[string]string{"dpkg-query": "false", "rpm": `[ "$1" = -qf ]`, "dnf": `log dnf "$@" "$(cat "$ROOT/etc/yum.repos.d/k")"; echo 1.34.3 >"$ROOT/version"`},
			log: `(?s)dnf install .* kubeadm-1.34.3 core:/stable:/v1.34/rpm\naddons:/cri-o:/stable:/v1.33/rpm\nkubeadm upgrade node\ndnf install .* kubelet-1.34.3`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect, g := NewWithT(t).Expect, newTestGuest(t, c.programs)
			const oldK3s = "#!/bin/sh\necho k3s version v1.33.4+k3s1\n"
			g.write("/version", "1.33.4")
			g.write("/etc/yum.repos.d/k", "core:/stable:/v1.33/rpm\naddons:/cri-o:/stable:/v1.33/rpm")
			g.write("/bin/k3s", oldK3s)
			g.write("/bin/kubelet", "#!/bin/sh\n"+reports("kubelet", "Kubernetes v"))
			g.write("/bin/kubeadm", "#!/bin/sh\n"+reports("kubeadm", "v"))
			m, edit := Machine{KubernetesVersion: "1.34.3", InstallCommand: c.command}, Edit{Upgrade: &Upgrade{}}
			if err := g.runTask(edit, m, c.d, false); c.fail == "" {
				expect(err).NotTo(HaveOccurred())
				expect(g.read("/log")).To(MatchRegexp(c.log))
			} else {
				expect(err).To(MatchError(ContainSubstring(c.fail)))
			}
			expect(g.runTask(edit, m, c.d, true)).To(Succeed())
			expect(g.read("/bin/k3s")).To(Equal(oldK3s))
		})
	}
}

func TestAMountMovesAtTheNextBoot(t *testing.T) {
	t.Parallel()
	const line = "/dev/disk/by-managednode/"
	expect, g := NewWithT(t).Expect, newTestGuest(t, map[string]string{"udevadm": "", "findmnt": ""})
	g.write("/etc/fstab", "/dev/vda1 / ext4\n"+line+"a /a xfs theirs\n"+line+"b /b xfs\n"+line+"c /c xfs\n")
	a, b := Disk{Name: "a", Filesystem: "xfs", MountPath: "/a"}, Disk{Name: "b", Filesystem: "xfs", MountPath: "/var/lib/b"}
	edit := Edit{Disks: &DisksEdit{Old: []Disk{a, {Name: "b", MountPath: "/b"}, {Name: "c", MountPath: "/c"}}, New: []Disk{a, b}}}
	g.write("/var/lib/b/file", "")
	expect(g.runTask(edit, Machine{}, nil, false)).To(MatchError(ContainSubstring("is not empty")))
	edit.Disks.New[1].MountPath = "/var/lib/other"
	expect(g.runTask(edit, Machine{}, nil, false)).To(Succeed())
	expect(g.read("/etc/fstab")).To(MatchRegexp(`\A/dev/vda1 / ext4\n\S+/a /a xfs theirs\n\n\S+/b \S+/other xfs .*\n\z`))
	expect(g.read(dropIn("kubelet", "disks"))).To(And(ContainSubstring("/other"), Not(ContainSubstring("=/c"))))
}

func TestARootThatCannotGrowIsAFailure(t *testing.T) {
	t.Parallel()
	expect, g := NewWithT(t).Expect, newTestGuest(t, map[string]string{
		"findmnt": `case $2 in FSTYPE) echo ext4 ;; *) echo /dev/sdz3 ;; esac`, "blockdev": "echo 99999999999", "growpart": "false", "resize2fs": "",
		"lsblk": `case $2 in TYPE) echo part ;; *) printf '/dev/sdz3 part\n/dev/sdz disk\n' ;; esac`,
	})
	for name, content := range map[string]string{"sdz3/partition": "3", "sdz3/start": "2048", "sdz3/size": "1000000", "sdz/size": "1004096"} {
		g.write("/sys/class/block/"+name, content)
	}
	edit := Edit{Growth: &Growth{RootSizeInMb: 20480}}
	expect(g.runTask(edit, Machine{}, nil, false)).To(Succeed(), "it has grown before")
	g.write("/sys/class/block/sdz/size", "2000000")
	expect(g.runTask(edit, Machine{}, nil, false)).To(MatchError(ContainSubstring("is it the last one?")))
}

func TestARootOnLVMGetsOnlyWhatWasAdded(t *testing.T) {
	t.Parallel()
	expect, g := NewWithT(t).Expect, newTestGuest(t, map[string]string{
		"findmnt": `case $2 in FSTYPE) echo ext4 ;; *) echo /dev/root-lv ;; esac`, "blockdev": "echo 99999999999", "lvs": "echo '  vg'",
		"lsblk": `case $2 in TYPE) echo lvm ;; *) printf '/dev/root-lv lvm\n/dev/sdz3 part\n/dev/sdz disk\n' ;; esac`,
		"vgs":   `cat "$ROOT/free"`, "pvresize": `echo 700 >"$ROOT/free"`, "lvextend": `log lvextend "$@"`, "growpart": `log growpart "$@"`, "resize2fs": `log resize2fs "$@"`,
	})
	g.write("/free", "  200")
	g.write("/sys/class/block/sdz3/partition", "3\n")
	expect(g.runTask(Edit{Growth: &Growth{RootSizeInMb: 20480}}, Machine{}, nil, false)).To(Succeed())
	expect(g.read("/log")).To(Equal("growpart /dev/sdz 3\nlvextend --extents +500 /dev/root-lv\nresize2fs /dev/root-lv\n"))
}
