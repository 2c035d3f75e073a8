package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

// join is what kubeadm or an agent was told.
type join struct {
	// agent is k3s or rke2, or empty for kubeadm.
	agent string
	// api authenticates with the bootstrap token.
	api    *rest.Config
	name   string
	taints []corev1.Taint
	args   map[string]string
	// server is set on a control-plane node.
	server *Server
	// leasedMAC is the card whose lease the script puts into node-ip.
	leasedMAC string
	// fillsInstanceID says that the script completes the provider ID.
	fillsInstanceID bool
}

type joinConfiguration struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Discovery  struct {
		File struct {
			KubeConfigPath string `json:"kubeConfigPath"`
		} `json:"file"`
		TLSBootstrapToken string `json:"tlsBootstrapToken"`
	} `json:"discovery"`
	NodeRegistration struct {
		Name                  string          `json:"name"`
		CRISocket             string          `json:"criSocket"`
		Taints                []corev1.Taint  `json:"taints"`
		KubeletExtraArgs      json.RawMessage `json:"kubeletExtraArgs"`
		IgnorePreflightErrors []string        `json:"ignorePreflightErrors"`
	} `json:"nodeRegistration"`
	ControlPlane *struct {
		CertificateKey   string `json:"certificateKey"`
		LocalAPIEndpoint struct {
			AdvertiseAddress string `json:"advertiseAddress"`
		} `json:"localAPIEndpoint"`
	} `json:"controlPlane"`
}

var (
	unitScript  = regexp.MustCompile(`(?m)^ExecStart=.*\bsh (/\S+)`)
	kubeadmJoin = regexp.MustCompile(`(?m)^kubeadm join --config (\S+)$`)
	primaryMAC  = regexp.MustCompile(`(?m)^primary_mac='(.*)'$`)
)

// joinFiles returns the files that user data writes, and the path of the script that it runs.
func joinFiles(userData []byte) (files map[string]string, script string, err error) {
	if strings.HasPrefix(string(userData), "#cloud-config\n") {
		return cloudConfigFiles(userData)
	}
	if files, err = Files(userData); err != nil {
		return nil, "", err
	}
	started := unitScript.FindStringSubmatch(files["/etc/systemd/system/managednode-join.service"])
	if started == nil {
		return nil, "", errors.New("user data has no unit that runs a script")
	}
	return files, started[1], nil
}

// script returns the shell that the guest runs at its first boot. The join reports user data that cannot be read.
func (m Machine) script() string {
	if m.hosted != nil && m.hosted.Join != nil {
		return m.hosted.Join.Script
	}
	files, path, _ := joinFiles(m.UserData)
	return files[path]
}

// cloudConfigFiles reads what release 0.1.0 sends in the upgrade test: one cloud-config, whose last command runs the script.
func cloudConfigFiles(userData []byte) (map[string]string, string, error) {
	var config struct {
		WriteFiles []struct{ Path, Content string } `json:"write_files"`
		RunCmd     []json.RawMessage                `json:"runcmd"`
	}
	var last []string
	if err := yaml.Unmarshal(userData, &config); err != nil || len(config.RunCmd) == 0 || json.Unmarshal(config.RunCmd[len(config.RunCmd)-1], &last) != nil || len(last) != 2 {
		return nil, "", errors.Join(errors.New("the cloud-config runs no script"), err)
	}
	files := map[string]string{}
	for _, f := range config.WriteFiles {
		files[f.Path] = f.Content
	}
	return files, last[1], nil
}

// parseUserData follows user data to the script, the script to a configuration, and that to the cluster.
func parseUserData(text []byte, kubeadm *version.Version, ca []byte) (j join, err error) {
	files, scriptPath, err := joinFiles(text)
	if err != nil {
		return j, err
	}
	script := files[scriptPath]
	if found := kubeadmJoin.FindStringSubmatch(script); found != nil {
		j, err = parseKubeadm(files[path.Join(path.Dir(scriptPath), found[1])], files, kubeadm)
	} else if found := startsAgent.FindStringSubmatch(script); found != nil {
		j, err = parseAgent(found[1], files, ca)
	} else {
		return j, errors.New("user data runs neither kubeadm join nor an agent")
	}
	if mac := primaryMAC.FindStringSubmatch(script); mac != nil {
		j.leasedMAC = mac[1]
	}
	j.fillsInstanceID = strings.Contains(script, `sed -i "s/@instance-id@/$id/"`)
	return j, err
}

func parseKubeadm(text string, files map[string]string, kubeadm *version.Version) (join, error) {
	var config joinConfiguration
	if err := yaml.UnmarshalStrict([]byte(text), &config); err != nil || config.Kind != "JoinConfiguration" {
		return join{}, errors.Join(errors.New("kubeadm: no JoinConfiguration"), err)
	}
	j := join{name: config.NodeRegistration.Name, taints: config.NodeRegistration.Taints, args: map[string]string{}}
	if c := config.ControlPlane; c != nil {
		j.server = &Server{Key: c.CertificateKey, Address: strings.TrimPrefix(c.LocalAPIEndpoint.AdvertiseAddress, "0.0.0.0")}
	}
	args := config.NodeRegistration.KubeletExtraArgs
	var err error
	switch v := strings.TrimPrefix(config.APIVersion, "kubeadm.k8s.io/"); {
	case v == "v1beta3" && kubeadm.Minor() < 37:
		err = json.Unmarshal(args, &j.args)
	case v == "v1beta4" && kubeadm.Minor() >= 31:
		var list []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		}
		err = json.Unmarshal(args, &list)
		for _, arg := range list {
			j.args[arg.Name] = arg.Value
		}
	default:
		err = fmt.Errorf("version %s does not read %s", kubeadm, config.APIVersion)
	}
	if err != nil {
		return j, fmt.Errorf("kubeadm: %w", err)
	}
	if j.api, err = clientcmd.RESTConfigFromKubeConfig([]byte(files[config.Discovery.File.KubeConfigPath])); err != nil {
		return j, fmt.Errorf("kubeadm: discovery file: %w", err)
	}
	j.api.BearerToken = config.Discovery.TLSBootstrapToken
	return j, nil
}
