package cloudinit

import (
	"fmt"
	"strings"
)

const programKubeadm = "kubeadm"

const download = "curl --fail --silent --show-error --location --retry 5"

// installPackages defines install_program NAME, which installs kubeadm or the kubelet in the way that the image's kubelet was installed.
// The community's repositories hold one minor version each. A package is installed again after a rollback, which restores only its program.
// Another repository may fail to update.
const installPackages = `install_program() {
  kubelet=$(command -v kubelet) || { echo "the image has no kubelet; add one, or set upgrade.command in the NodeGroup"; exit 127; }
  kubelet=$(readlink -f "$kubelet") repository="s#(:/stable:/)v1\.[0-9]+#\1v${KUBERNETES_VERSION%.*}#"
  if dpkg-query --search "$kubelet" >/dev/null 2>&1; then
    grep -rls :/stable:/v1 /etc/apt/sources.list /etc/apt/sources.list.d | xargs -r sed -i -E "\#core:/stable:/#$repository"
    dpkg --force-confold --configure --pending || true
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --reinstall --allow-downgrades --allow-change-held-packages \
      -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-confold "$1=$KUBERNETES_VERSION-*"
    apt-mark hold "$1"
  elif rpm -qf "$kubelet" >/dev/null 2>&1; then
    grep -rls :/stable:/v1 /etc/yum.repos.d | xargs -r sed -i -E "\#core:/stable:/#$repository"
    verb=install
    ! rpm -q "$1-$KUBERNETES_VERSION" >/dev/null || verb=reinstall
    dnf "$verb" --assumeyes --quiet --refresh --setopt=disable_excludes='*' "$1-$KUBERNETES_VERSION"
  else
    url=https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/linux/$arch/$1
    replace_program "$1" "$url" "$(` + download + ` "$url.sha256")"
  fi
}
`

// replaceProgram defines $arch, and replace_program NAME URL SHA256. The new file takes the old one's place in one step.
const replaceProgram = `PATH=$PATH:/usr/local/bin:/opt/bin:/opt/rke2/bin
arch=$(uname -m | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/)
replace_program() {
  target=$(readlink -f "$(command -v "$1" || echo "/usr/local/bin/$1")")
  ` + download + ` --output "$target.new" "$2"
  echo "$3  $target.new" | sha256sum --check --quiet || { rm "$target.new"; exit 1; }
  chmod 755 "$target.new"
  sync "$target.new"
  mv "$target.new" "$target"
}
`

const installK3s = `url=https://github.com/k3s-io/k3s/releases/download/%s name=k3s-$arch
name=${name%%-amd64}
replace_program k3s "$url/$name" "$(` + download + ` "$url/sha256sum-$arch.txt" | awk -v name="$name" '$2 == name { print $1 }')"
`

// releaseOf returns the name of a version's first release, unless it names another.
func releaseOf(version, program string) string {
	if strings.Contains(version, "+") {
		return "v" + version
	}
	return "v" + version + map[string]string{"k3s": "+k3s1", "rke2": "+rke2r1"}[program]
}

// installer is shell that gets m's version. A kubeadm node upgrades its control plane between first and second.
type installer struct {
	// head defines has_version, and what first and second need.
	head, first, second string
}

func installerFor(m Machine, program string) installer {
	version, _, _ := strings.Cut(m.KubernetesVersion, "+")
	release := releaseOf(m.KubernetesVersion, program)
	in := installer{head: "export KUBERNETES_VERSION=" + shellQuote(m.KubernetesVersion) + "\n" + replaceProgram}
	switch program {
	case programKubeadm:
		in.head += fmt.Sprintf("has_version() { kubelet --version | grep -Eq %s && kubeadm version --output=short | grep -Eq %[1]s; }\n", versionPattern(version))
	default:
		in.head += fmt.Sprintf("has_version() { %s --version | grep -Eq %s; }\n", program, versionPattern(m.KubernetesVersion))
	}
	switch {
	case m.InstallCommand != "":
		in.first = "(cd / && sh -ec " + shellQuote(normalizeText(m.InstallCommand)) + ")\nhash -r\n"
	case program == programKubeadm:
		in.head, in.first, in.second = in.head+installPackages, "install_program kubeadm\n", "install_program kubelet\n"
	case program == "k3s":
		in.first = fmt.Sprintf(installK3s, strings.ReplaceAll(release, "+", "%2B"))
	default:
		in.first = runInstaller("https://get.rke2.io", "INSTALL_RKE2_TYPE="+role(m)+" INSTALL_RKE2_VERSION="+shellQuote(release)) + "\n"
	}
	in.second += `has_version || { echo "the installed programs are not of the version $KUBERNETES_VERSION"; exit 127; }` + "\n"
	return in
}

func versionPattern(version string) string {
	return shellQuote("v" + strings.NewReplacer(".", "[.]", "+", "[+]").Replace(version) + "([^0-9]|$)")
}

// installSteps gives a new machine its version, unless the image has it.
func installSteps(m Machine, program string) []step {
	if m.KubernetesVersion == "" {
		return nil
	}
	in := installerFor(m, program)
	return []step{{"kubernetes-version", in.head + "! has_version 2>/dev/null || return 0\n" + in.first + in.second + "systemctl daemon-reload", `[ "$code" -ne 127 ]`}}
}

// Upgrade is a change of version on a running node.
type Upgrade struct {
	// First says that kubeadm's configuration in the cluster does not have the version yet.
	First bool
}

// keepPrograms and restorePrograms make a rollback independent of the network.
const (
	keepPrograms = `for name in %s; do
  [ -e "$TASK_DIR/$name" ] || { cp -pL "$(command -v "$name")" "$TASK_DIR/copy" && sync "$TASK_DIR/copy" && mv "$TASK_DIR/copy" "$TASK_DIR/$name"; }
done
`
	restorePrograms = `for name in %s; do
  [ -e "$TASK_DIR/$name" ] || continue
  target=$(readlink -f "$(command -v "$name")")
  cp -p "$TASK_DIR/$name" "$target.new"
  mv "$target.new" "$target"
done
`
)

func (u Upgrade) steps(m Machine, p plan) []Step {
	in, programs, restart := installerFor(m, p.program), p.program, restartUnits(p.kubeletUnits())
	if p.program == programKubeadm {
		programs = "kubeadm kubelet"
	}
	head := loadProxy + in.head
	install := Step{
		Name: "install", Shell: head + fmt.Sprintf(keepPrograms, programs) + in.first, Undo: replaceProgram + fmt.Sprintf(restorePrograms, programs) + restart,
		Edits: []string{"/etc/apt/sources.list", "/etc/apt/sources.list.d/*", "/etc/yum.repos.d/*"},
	}
	// A server's new version migrates its data when it starts.
	last := Step{Name: "restart", Shell: head + in.second + restart, Irreversible: m.ControlPlane}
	if p.program != programKubeadm {
		return []Step{install, last}
	}
	upgrade := Step{Name: "kubeadm-upgrade", Shell: "kubeadm upgrade node\n", Irreversible: m.ControlPlane, Edits: []string{"/var/lib/kubelet/*.yaml", KubeadmFlagsFile}}
	if m.ControlPlane && u.First {
		upgrade.Shell = "kubeadm upgrade apply --yes " + shellQuote("v"+m.KubernetesVersion) + "\n"
	}
	upgrade.Shell = "PATH=$PATH:/usr/local/bin:/opt/bin\n" + unsetProxy + upgrade.Shell
	return []Step{install, upgrade, last}
}
