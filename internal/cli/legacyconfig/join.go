package legacyconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// The distributions, by the predecessor's names.
const (
	kubeadm  = "kubeadm"
	k3s      = "k3s"
	rke2     = "rke2"
	external = "external"
)

// Distributions are the values of Options.Distribution.
var Distributions = []string{kubeadm, k3s, rke2, external}

// controlPlaneSecret is the name of the Secret for control-plane nodes.
const controlPlaneSecret = "control-plane"

func distribution(root *value, override string) string {
	key := root.get("distribution")
	own := strings.ToLower(key.text())
	switch {
	case override != "" && own != "" && own != override:
		key.drop("--distribution says " + override)
	case override != "":
	case own == "":
		key.warn("missing, so k3s is assumed, as in kubernetes-vmware-autoscaler; if you use another, pass --distribution")
	case !slices.Contains(Distributions, own):
		key.fail("must be one of %s", strings.Join(Distributions, ", "))
		return k3s
	}
	return cmp.Or(override, own, k3s)
}

// join returns the data of the control plane's Secret. The predecessor allowed control-plane nodes in every group.
func (b *builder) join(kind string) (data map[string]string) {
	for _, other := range Distributions {
		if other != kind {
			b.root.get(other).drop("the distribution is " + kind)
		}
	}
	spec, block, manager := &b.group.Spec, b.root.get(kind), b.root.get("use-controller-manager")
	if spec.ExternalCloudProvider = manager.flag(true); !manager.present() {
		manager.warn("missing, so externalCloudProvider is true, as in kubernetes-vmware-autoscaler; remove that field if you run no vSphere cloud controller manager")
	}
	spec.Bootstrap, spec.ControlPlane = &v1alpha1.Bootstrap{}, &v1alpha1.ControlPlane{}
	address := b.from("bootstrap."+kind+".endpoint", block.get("address"))
	switch kind {
	case kubeadm:
		spec.Bootstrap.Kubeadm = &v1alpha1.Kubeadm{Endpoint: hostPort(address.text())}
		data = b.kubeadm(block)
	case k3s:
		spec.Bootstrap.K3s = &v1alpha1.Agent{Endpoint: hostPort(address.required("%s.invalid:6443", "a server's host:port"))}
		b.k3s(block)
		data = b.server(block, kind)
	case rke2:
		spec.Bootstrap.RKE2 = &v1alpha1.Agent{Endpoint: hostPort(address.required("%s.invalid:9345", "a server's host:port"))}
		b.rke2(block)
		data = b.server(block, kind)
	case external:
		spec.Bootstrap.External = &v1alpha1.External{Endpoint: hostPort(address.required("%s.invalid:6443", "a server's host:port"))}
		b.external(block)
		data = b.server(block, kind)
	}
	if len(data) > 0 {
		spec.ControlPlane.Secret = controlPlaneSecret
	}
	return data
}

func hostPort(address string) v1alpha1.HostPort {
	return v1alpha1.HostPort(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "https://"), "/"))
}

func (b *builder) kubeadm(block *value) map[string]string {
	block.get("token").drop("each node gets a token of its own")
	block.get("ca").drop("the CA is read from kube-public/cluster-info")
	k, args := b.group.Spec.Bootstrap.Kubeadm, b.from("bootstrap.kubeadm", block.get("extras-args")).items()
	for i := 0; i < len(args); i++ {
		arg := args[i]
		// A shell read these, so a flag's value may follow in this item or in the next.
		name, rest, joined := strings.Cut(strings.Replace(strings.TrimSpace(arg.text()), " ", "=", 1), "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1].text(), "-") {
			i++
			rest = args[i].text()
		}
		switch rest = strings.Trim(rest, `"'`); {
		case strings.ContainsAny(rest, " ="):
			arg.drop("it contains several arguments; see the NodeGroup's bootstrap.kubeadm")
		case name == "--ignore-preflight-errors":
			k.IgnorePreflightErrors = append(k.IgnorePreflightErrors, strings.Split(rest, ",")...)
		case name == "--cri-socket":
			k.CRISocket = "unix://" + strings.TrimPrefix(rest, "unix://")
		default:
			arg.drop("kubeadm join is configured by the NodeGroup's bootstrap.kubeadm, and takes no flags")
		}
	}
	k.IgnorePreflightErrors = slices.Compact(slices.Sorted(slices.Values(k.IgnorePreflightErrors)))

	keys := []string{"ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key"}
	if b.root.get("use-external-etcd").flag(false) {
		return b.placeholders(append(keys, "external-etcd-ca.crt", "external-etcd.crt", "external-etcd.key"), "kubernetes-pki-srcdir")
	}
	return b.placeholders(append(keys, "etcd-ca.crt", "etcd-ca.key"), "kubernetes-pki-srcdir")
}

// placeholders returns a placeholder for each file, because the config names only their folder.
func (b *builder) placeholders(keys []string, folder string) map[string]string {
	data := map[string]string{}
	for _, key := range keys {
		data[key] = Placeholder
	}
	b.root.get(folder).warn("only control-plane nodes need these files; for them, replace %s in the Secret %s (%s)", Placeholder, controlPlaneSecret, strings.Join(keys, ", "))
	return data
}

// server returns the Secret of a k3s, rke2 or external server.
func (b *builder) server(block *value, kind string) map[string]string {
	data, token, endpoint := map[string]string{}, block.get("token"), block.get("datastore-endpoint")
	if kind != external || token.text() != "" {
		data["token"] = token.required("%s", "the server token, in the Secret "+controlPlaneSecret+"; only control-plane nodes need it")
	}
	if token.text() != "" {
		token.warn("only control-plane nodes get it, from the Secret %s; each worker gets a bootstrap token of its own", controlPlaneSecret)
	}
	switch separate := b.root.get("use-external-etcd").flag(false); {
	case kind == rke2:
		endpoint.drop("it had no effect; if the servers use it, add the key datastore-endpoint to the Secret " + controlPlaneSecret)
	case !separate:
		endpoint.drop("it had no effect without use-external-etcd")
	default:
		data["datastore-endpoint"] = endpoint.required("%s", "the datastore's URL, in the Secret "+controlPlaneSecret)
		maps.Copy(data, b.placeholders([]string{"datastore-ca.crt", "datastore.crt", "datastore.key"}, "src-etcd-ssl-dir"))
	}
	return data
}

func (b *builder) k3s(block *value) {
	b.block.get("template-name").warn("the k3s images of kubernetes-vmware-autoscaler have their own k3s.service, which needs K3S_MODE=server and files that the operator does not write; " +
		"remove that unit from the template, or prepare a new one with stock k3s")
	for _, command := range block.get("extras-commands").items() {
		b.commands = append(b.commands, command.text())
	}
	b.credentialProvider(block)
	server := document{"disable": []string{"servicelb", "traefik", "metrics-server"}}
	if b.group.Spec.ExternalCloudProvider {
		server["disable-cloud-controller"] = true
	}
	b.group.Spec.ControlPlane.ExtraConfig = block.yaml(server)
}

func (b *builder) rke2(block *value) {
	b.credentialProvider(block)
	worker, server := document{"kubelet-arg": []string{"fail-swap-on=false"}}, document{"disable": []string{"rke2-ingress-nginx", "rke2-metrics-server"}}
	if b.group.Spec.ExternalCloudProvider {
		server["disable-cloud-controller"], server["cloud-provider-name"] = true, "external"
	}
	for _, entry := range b.from("bootstrap.rke2.extraConfig", block.get("extras-commands")).items() {
		switch key, text, ok := strings.Cut(entry.text(), "="); {
		case !ok:
			entry.drop("it is not key=value")
		case slices.Contains([]string{"node-label", "node-taint", "kubelet-arg"}, key):
			earlier, _ := worker[key].([]string)
			worker[key] = append(earlier, text)
		case cloudinit.Validate(cloudinit.RKE2{Agent: cloudinit.Agent{ExtraConfig: entry.yaml(document{key: text})}}) != nil:
			entry.drop("the operator sets " + key)
		default:
			worker[key] = text
		}
	}
	maps.Copy(server, worker)
	b.group.Spec.Bootstrap.RKE2.ExtraConfig, b.group.Spec.ControlPlane.ExtraConfig = block.yaml(worker), block.yaml(server)
}

func (b *builder) credentialProvider(block *value) {
	if block.get("delete-credentials-provider").flag(false) {
		b.commands = append(b.commands, "rm -rf /var/lib/rancher/credentialprovider")
	}
}

func (b *builder) external(block *value) {
	get := func(field, key string) *value { return b.from("bootstrap.external."+field, block.get(key)) }
	e := b.group.Spec.Bootstrap.External
	e.ConfigPath = get("configPath", "config-path").required("/%s", "the path of the file that the command reads")
	extra := get("extraConfig", "extra-config")
	e.ExtraConfig = extra.yaml(extra.document())
	command := get("command", "join-command").required("/%s", "the command that joins a node")
	if e.Command = strings.Fields(command); strings.ContainsAny(command, "\"'`\\$&|;<>()*?~=#\n") {
		e.Command = []string{"sh", "-c", command}
	}
}
