//go:build guest

package guest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"
)

var nodePrograms = []string{"kubeadm", "kubelet"}

func versionIn(folder string) string {
	return strings.TrimPrefix(strings.TrimSpace(run(filepath.Join(folder, "kubeadm"), "version", "--output=short")), "v")
}

func put(path string, content []byte) {
	Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	Expect(os.WriteFile(path, content, 0o755)).To(Succeed())
}

// publishPrograms lays the programs of a folder out as Kubernetes' download site does.
func (s *site) publishPrograms(folder string) {
	for _, name := range nodePrograms {
		content, path := must(os.ReadFile(filepath.Join(folder, name))), filepath.Join(s.downloads, "release", "v"+versionIn(folder), "bin/linux/amd64", name)
		put(path, content)
		put(path+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(content)))
	}
}

// repositoryOf is the path of a version's packages, as in the community's repositories.
func repositoryOf(version string) string {
	return "core:/stable:/v" + version[:strings.LastIndex(version, ".")] + "/deb/"
}

func control(name, version string) string {
	return fmt.Sprintf("Package: %s\nVersion: %s-1.1\nArchitecture: amd64\nMaintainer: test\nDescription: %[1]s\n", name, version)
}

// publishPackages makes a Debian repository of the programs of a folder.
func (s *site) publishPackages(folder string) {
	version, index := versionIn(folder), ""
	repository := filepath.Join(s.downloads, repositoryOf(version))
	Expect(os.MkdirAll(repository, 0o755)).To(Succeed())
	for _, name := range nodePrograms {
		root, deb := filepath.Join(dir, name+"-package"), filepath.Join(repository, name+".deb")
		put(filepath.Join(root, "usr/bin", name), must(os.ReadFile(filepath.Join(folder, name))))
		put(filepath.Join(root, "DEBIAN/control"), []byte(control(name, version)))
		run("dpkg-deb", "-Znone", "--build", root, deb)
		content := must(os.ReadFile(deb))
		index += fmt.Sprintf("%sFilename: ./%s.deb\nSize: %d\nSHA256: %x\n\n", control(name, version), name, len(content), sha256.Sum256(content))
	}
	put(filepath.Join(repository, "Packages"), []byte(index))
}

// asPackages returns shell that has dpkg take the guest's programs for held packages of a version.
func asPackages(version string) string {
	shell := "echo 'deb [trusted=yes] http://packages.example.com/" + repositoryOf(version) + " /' >/etc/apt/sources.list\n"
	for _, name := range nodePrograms {
		shell += fmt.Sprintf("echo '%sStatus: hold ok installed\n' >>/var/lib/dpkg/status\necho /usr/bin/%s >/var/lib/dpkg/info/%[2]s.list\n", control(name, version), name)
	}
	return shell
}
