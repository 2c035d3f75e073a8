package cloudinit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

// Kubeadm joins with kubeadm.
//
// It uses file discovery: the token then needs no signature, which would wait
// for the controller manager and make cluster-info grow with every node.
type Kubeadm struct {
	// Server is the API server's URL.
	Server string
	// CA is the cluster's CA certificate as PEM.
	CA    []byte
	Token string
	// CertificateKey decrypts kubeadm-certs, on a control-plane node.
	CertificateKey string
	// Version is the version of kubeadm on the image.
	Version               *version.Version
	CRISocket             string
	KubeletExtraArgs      v1alpha1.KubeletArgs
	IgnorePreflightErrors []string
	// ServingCertificate makes the kubelet ask the cluster for its serving certificate.
	ServingCertificate bool
}

var (
	// OldestKubeadm is the first version that reads v1beta3.
	OldestKubeadm = version.MajorMinor(1, 22)
	firstV1beta4  = version.MajorMinor(1, 31)
)

// joinConfiguration is kubeadm's JoinConfiguration. For what we set, v1beta3
// and v1beta4 differ only in the type of the kubelet's arguments.
type joinConfiguration[Args any] struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Discovery  struct {
		File struct {
			KubeConfigPath string `yaml:"kubeConfigPath"`
		} `yaml:"file"`
		TLSBootstrapToken quoted `yaml:"tlsBootstrapToken"`
	} `yaml:"discovery"`
	NodeRegistration struct {
		Name                  string   `yaml:"name"`
		CRISocket             string   `yaml:"criSocket,omitempty"`
		Taints                []taint  `yaml:"taints"`
		KubeletExtraArgs      Args     `yaml:"kubeletExtraArgs,omitempty"`
		IgnorePreflightErrors []quoted `yaml:"ignorePreflightErrors,omitempty"`
	} `yaml:"nodeRegistration"`
	ControlPlane *joinControlPlane `yaml:"controlPlane,omitempty"`
}

type joinControlPlane struct {
	CertificateKey   quoted `yaml:"certificateKey"`
	LocalAPIEndpoint struct {
		AdvertiseAddress quoted `yaml:"advertiseAddress,omitempty"`
	} `yaml:"localAPIEndpoint,omitempty"`
}

type taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

type namedArg struct {
	Name  string `yaml:"name"`
	Value quoted `yaml:"value"`
}

// kubeadmJoin resumes where a reboot interrupted it. kubeadm reset would also delete what the user put under /etc/kubernetes.
const kubeadmJoin = `if [ -n "$interrupted" ] && [ -e /etc/kubernetes/kubelet.conf ]; then
%s
elif [ -n "$interrupted" ] && { [ -e /etc/kubernetes/bootstrap-kubelet.conf ] || [ -e /etc/kubernetes/pki/ca.crt ]; }; then
kubeadm join --config kubeadm.yaml --skip-phases preflight
else
kubeadm join --config kubeadm.yaml
fi
rm -f kubeadm.yaml discovery.conf`

// discoveryFailed is true if kubeadm passed its checks but could not read the cluster, so that it has changed nothing.
const discoveryFailed = `grep -q "phase preflight" step.log && ! grep -qF "[ERROR " step.log`

func (k Kubeadm) plan(m Machine) (plan, error) {
	kubeconfig, err := k.kubeconfig()
	if err != nil {
		return plan{}, err
	}
	discovery := newFile("discovery.conf", kubeconfig)

	args := map[string]string{}
	for name, value := range k.KubeletExtraArgs {
		args[name] = string(value)
	}
	maps.Copy(args, kubeletArgs(m, kubeletEviction))
	// kubeadm adds this only if the host name differs at the join, and a host name can change later.
	args["hostname-override"] = m.Name
	if k.ServingCertificate {
		args["rotate-server-certificates"] = "true"
	}

	var config []byte
	nodeIPLine := "/^ *node-ip:/"
	if own, err := version.ParseGeneric(m.KubernetesVersion); err == nil {
		k.Version = own
	}
	if k.Version.AtLeast(firstV1beta4) {
		var list []namedArg
		for _, name := range slices.Sorted(maps.Keys(args)) {
			list = append(list, namedArg{name, quoted(args[name])})
		}
		nodeIPLine = "/- name: node-ip$/,/value:/"
		config, err = marshal(newJoinConfiguration("v1beta4", k, m, discovery.Path, list))
	} else {
		byName := map[string]quoted{}
		for name, value := range args {
			byName[name] = quoted(value)
		}
		config, err = marshal(newJoinConfiguration("v1beta3", k, m, discovery.Path, byName))
	}
	setLeasedIP := replaceLeasedIP(nodeIPLine, "kubeadm.yaml")
	finish := ":"
	if m.ControlPlane {
		finish = "kubeadm join phase control-plane-join all --config kubeadm.yaml"
		setLeasedIP += "\n" + replaceLeasedIP("/^ *advertiseAddress:/", "kubeadm.yaml")
	}
	join := fmt.Sprintf(kubeadmJoin, finish)
	if m.Guest.Proxy != nil {
		join = unsetProxy + join
	}
	files, steps := containerdRegistries(m.Guest.Registries), installSteps(m, programKubeadm)
	if files != nil {
		steps = append(steps, step{name: "registries", shell: configureContainerd})
	}
	return plan{
		program:      programKubeadm,
		kubeletFlags: flagList(args),
		files:        append(files, discovery, newFile("kubeadm.yaml", config)),
		server:       k.Server,
		units:        kubeletUnits,
		setLeasedIP:  setLeasedIP,
		steps:        append(steps, step{"kubeadm-join", join, discoveryFailed}),
	}, err
}

func newJoinConfiguration[Args any](apiVersion string, k Kubeadm, m Machine, discoveryPath string, args Args) joinConfiguration[Args] {
	c := joinConfiguration[Args]{APIVersion: "kubeadm.k8s.io/" + apiVersion, Kind: "JoinConfiguration"}
	c.Discovery.File.KubeConfigPath = discoveryPath
	c.Discovery.TLSBootstrapToken = quoted(k.Token)
	r := &c.NodeRegistration
	r.Name, r.CRISocket, r.KubeletExtraArgs = m.Name, k.CRISocket, args
	for _, t := range m.Taints {
		r.Taints = append(r.Taints, taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)})
	}
	for _, check := range k.IgnorePreflightErrors {
		r.IgnorePreflightErrors = append(r.IgnorePreflightErrors, quoted(check))
	}
	if m.ControlPlane {
		c.ControlPlane = &joinControlPlane{CertificateKey: quoted(k.CertificateKey)}
		if ip, _, _ := strings.Cut(nodeIP(m), ","); ip != "::" {
			c.ControlPlane.LocalAPIEndpoint.AdvertiseAddress = quoted(ip)
		}
	}
	return c
}

// kubeconfig carries the token too, so that discovery works where anonymous requests are off.
func (k Kubeadm) kubeconfig() ([]byte, error) {
	const name = "bootstrap"
	return sigsyaml.Marshal(clientcmdv1.Config{
		APIVersion:     "v1",
		Kind:           "Config",
		Clusters:       []clientcmdv1.NamedCluster{{Name: name, Cluster: clientcmdv1.Cluster{Server: k.Server, CertificateAuthorityData: k.CA}}},
		AuthInfos:      []clientcmdv1.NamedAuthInfo{{Name: name, AuthInfo: clientcmdv1.AuthInfo{Token: k.Token}}},
		Contexts:       []clientcmdv1.NamedContext{{Name: name, Context: clientcmdv1.Context{Cluster: name, AuthInfo: name}}},
		CurrentContext: name,
	})
}
