package cloudinit

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Registry configures pulls from one image registry.
type Registry struct {
	Host string
	// Mirrors are URLs that do not end in a slash.
	Mirrors []string
	// Credentials are for the mirrors, or without any for the registry itself.
	Credentials
}

// hostAndPath splits a mirror's URL.
func hostAndPath(mirror string) (host, path string) {
	_, rest, _ := strings.Cut(mirror, "://")
	host, path, _ = strings.Cut(rest, "/")
	return host, path
}

// LoginHosts returns the hosts that get the credentials.
func (r Registry) LoginHosts() (hosts []string) {
	for _, mirror := range r.Mirrors {
		host, _ := hostAndPath(mirror)
		hosts = append(hosts, host)
	}
	switch {
	case len(hosts) > 0:
		return hosts
	case r.Host == "docker.io":
		return []string{"registry-1.docker.io"}
	}
	return []string{r.Host}
}

// logins returns, in base64, the credentials of each host that containerd connects to.
func logins(registries []Registry) map[string]string {
	byHost := map[string]string{}
	for _, r := range registries {
		if r.Username == "" {
			continue
		}
		login := base64.StdEncoding.EncodeToString([]byte(r.Username + ":" + r.Password))
		for _, host := range r.LoginHosts() {
			byHost[host] = login
		}
	}
	return byHost
}

const (
	containerdConfig = "/etc/containerd/config.toml"
	loginsFile       = Dir + "/containerd-logins.toml"
)

// configureContainerd points containerd at certs.d, and replaces the logins that containerd-logins.applied lists. It edits the image's own
// configuration, because before version 2.1 an imported file replaces all settings of a plugin. The plugin's name depends on the file's version.
const configureContainerd = `config=` + containerdConfig + `
{ cat "$config" 2>/dev/null || echo 'version = 2'; } >containerd.old
case $(sed -n 's/^ *version *= *\([0-9]*\).*/\1/p' containerd.old | head -n 1) in
  '' | 1) plugin=cri ;;
  2) plugin='"io.containerd.grpc.v1.cri"' ;;
  *) plugin='"io.containerd.cri.v1.images"' ;;
esac
if [ ! -e containerd-logins.applied ] && grep -Eq '^[[:space:]]*\[.*registry\.(mirrors|configs)\..+\]' containerd.old; then
  echo "$config has registry mirrors or logins of its own; move them to the group's guest.registries"
  exit 1
fi
touch containerd-logins.toml
grep '^\[' containerd-logins.toml >>containerd-logins.applied || true
{
  awk -v table="[plugins.$plugin.registry]" -v plugin="$plugin" -v path='config_path = "/etc/containerd/certs.d"' '
    BEGIN { while ((getline line <"containerd-logins.applied") > 0) { sub("@plugin@", plugin, line); ours[line] = 1 } }
    /^[ \t]*\[/ { name = $1; gsub("\047", "\"", name); inside = name == table; login = name in ours; if (inside) { seen = 1; print; print path; next } }
    login || inside && /^[ \t]*config_path/ { next }
    { print }
    END { if (!seen) print table "\n" path }' containerd.old
  sed "s/@plugin@/$plugin/" containerd-logins.toml
} >containerd.toml
install -m 600 containerd.toml "$config"
rm containerd.old containerd.toml
systemctl restart containerd`

func hostsFile(registry string) string { return "/etc/containerd/certs.d/" + registry + "/hosts.toml" }

func mirrorFiles(registries []Registry) (files []File) {
	for _, r := range registries {
		var hosts strings.Builder
		for _, mirror := range r.Mirrors {
			_, path := hostAndPath(mirror)
			fmt.Fprintf(&hosts, "[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = %t\n", mirror, path != "")
		}
		if hosts.Len() > 0 {
			files = append(files, File{hostsFile(r.Host), hosts.String(), 0o644})
		}
	}
	return files
}

// containerdRegistries configures a containerd that the image has.
func containerdRegistries(registries []Registry) []File {
	if len(registries) == 0 {
		return nil
	}
	var toml []byte
	byHost := logins(registries)
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		toml = fmt.Appendf(toml, "[plugins.@plugin@.registry.configs.%q.auth]\nauth = %q\n", host, byHost[host])
	}
	return append(mirrorFiles(registries), newFile(loginsFile, toml))
}

func registriesFile(program string) string { return "/etc/rancher/" + program + "/registries.yaml" }

// agentRegistries returns the registries.yaml from which k3s or rke2 configures its own containerd.
func agentRegistries(program string, registries []Registry) ([]File, error) {
	if len(registries) == 0 {
		return nil, nil
	}
	type mirror struct {
		Endpoint []string `yaml:"endpoint"`
	}
	type config struct {
		Auth struct {
			Auth quoted `yaml:"auth"`
		} `yaml:"auth"`
	}
	all := struct {
		Mirrors map[string]mirror `yaml:"mirrors,omitempty"`
		Configs map[string]config `yaml:"configs,omitempty"`
	}{map[string]mirror{}, map[string]config{}}
	for _, r := range registries {
		if len(r.Mirrors) > 0 {
			all.Mirrors[r.Host] = mirror{r.Mirrors}
		}
	}
	for host, login := range logins(registries) {
		var c config
		c.Auth.Auth = quoted(login)
		all.Configs[host] = c
	}
	content, err := marshal(all)
	return []File{newFile(registriesFile(program), content)}, err
}
