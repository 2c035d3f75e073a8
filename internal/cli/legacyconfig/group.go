package legacyconfig

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/cli/schema"
)

// builder makes one NodeGroup from the config's root and one block of vmware.
type builder struct {
	root, block *value
	group       v1alpha1.NodeGroup
	// origins maps the group's fields to the keys that they come from.
	origins map[string]*value
	// commands run before the join, after the user's own.
	commands []string
}

func newBuilder(root, block *value, name string) *builder {
	return &builder{root: root, block: block, origins: map[string]*value{"": block}, group: v1alpha1.NodeGroup{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: schema.NodeGroup},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}}
}

// from records that a field below spec comes from v.
func (b *builder) from(field string, v *value) *value {
	b.origins["spec."+field] = v
	return v
}

// validate reports each schema error at the config key that it comes from.
func (b *builder) validate(ctx context.Context) {
	if len(b.root.report.errors) > 0 {
		return // The schema would report them again.
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&b.group)
	if err != nil {
		b.block.fail("%v", err)
		return
	}
	for _, fault := range schema.Validate(ctx, &unstructured.Unstructured{Object: content}, nil) {
		field := fault.Field
		for b.origins[field] == nil {
			field = field[:max(strings.LastIndexAny(field, ".["), 0)]
		}
		b.origins[field].fail("is not valid in a NodeGroup: %s", fault)
	}
}

// vsphere returns the data of the credentials' Secret.
func (b *builder) vsphere() map[string]string {
	get := func(field, key string) *value { return b.from("provider.vsphere."+field, b.block.get(key)) }
	address := get("server", "url")
	server := strings.TrimSpace(address.required("%s.invalid", "the address of vCenter"))
	if parsed, err := url.Parse(server); err == nil && parsed.User != nil {
		parsed.User = nil
		server = parsed.String()
		address.warn("the credentials in the URL are not imported; uid and password are used, as before")
	}
	linked := b.block.get("linked")
	v := &v1alpha1.VSphere{
		Server: server, CredentialsSecret: v1alpha1.SecretName(b.group.Name + "-vsphere"), Insecure: b.block.get("insecure").flag(false),
		Datacenter: v1alpha1.InventoryPath(get("datacenter", "dc").required("%s", "the datacenter before you apply it, since it is immutable")),
		Template:   v1alpha1.InventoryPath(get("template", "template-name").required("%s", "the template to clone")),
		Folder:     get("folder", "vmFolder").text(), LinkedClone: linked.flag(false), CustomizationSpec: get("customizationSpec", "customization").text(),
	}
	v.ResourcePool, v.Datastore = get("resourcePool", "resource-pool").text(), get("datastore", "datastore").text()
	if v.LinkedClone {
		linked.warn("a linked clone now needs a snapshot on the template, and its disk cannot grow")
	}
	b.block.get("timeout").drop("calls to vCenter have their own timeouts; for the join and the drain, set the NodeGroup's timeouts")
	b.block.get("template").drop("the operator never turns a clone into a template")
	b.group.Spec.Provider.VSphere = v
	return map[string]string{
		"username": b.block.get("uid").required("%s", "the user name, in the Secret"),
		"password": b.block.get("password").required("%s", "the password, in the Secret"),
	}
}

// shared reads what the config says for all groups.
func (b *builder) shared() {
	spec := &b.group.Spec
	for i, machine := range b.root.get("machines").entries() {
		b.from(fmt.Sprintf("machineTypes[%d]", i), machine)
		spec.MachineTypes = append(spec.MachineTypes, v1alpha1.MachineType{Name: v1alpha1.Name(machine.key), Size: v1alpha1.Size{
			VCPUs: machine.get("vcpus").number(), MemorySizeInMb: machine.get("memsize").number(), DiskSizeInMb: machine.get("disksize").number(),
		}})
	}
	for i, label := range b.root.get("nodeLabels").entries() {
		spec.Labels = append(spec.Labels, v1alpha1.Label(label.key+"="+b.from(fmt.Sprintf("labels[%d]", i), label).text()))
	}
	if maxNodes := b.root.get("maxNode"); maxNodes.number() > 0 {
		spec.Limits.Total.Nodes = new(int64(maxNodes.number()))
		maxNodes.warn("becomes limits.total.nodes, which counts the group's ManagedNodes and not all Nodes")
	}
	if pods := b.from("kubelet.maxPods", b.root.get("maxPods")); spec.Bootstrap.Kubeadm != nil {
		pods.drop("it had no effect with kubeadm; to limit pods, set the NodeGroup's kubelet.maxPods")
	} else if pods.number() > 0 {
		spec.Kubelet.MaxPods = new(pods.number())
	}
	b.cloudInit()
}

// cloudInit adds to the user's cloud-config what the predecessor put in vendor data or ran over SSH.
func (b *builder) cloudInit() {
	source, ssh := b.from("cloudInit", b.root.get("cloud-init")), b.root.get("ssh-infos")
	config := source.document()
	if b.block.get("allow-upgrade").flag(false) {
		for _, key := range []string{"package_update", "package_upgrade"} {
			if config[key] == nil {
				config[key] = true
			}
		}
	}
	if user := ssh.get("user").text(); user != "" && user != "~" && config["user"] == nil && config["system_info"] == nil {
		config["user"] = document{"name": user}
	}
	ssh.get("ssh-private-key").drop("the operator uses no SSH; to log in to new nodes, put the public key in the NodeGroup's sshAuthorizedKeys")
	ssh.get("password").drop("the operator uses no SSH")
	ssh.get("wait-ssh-ready-seconds").drop("the operator uses no SSH; see the NodeGroup's timeouts.join")
	for _, command := range b.commands {
		own, ok := config["runcmd"].([]any)
		if !ok && config["runcmd"] != nil {
			source.get("runcmd").fail("must be a list, in [ ]")
		}
		config["runcmd"] = append(own, command)
	}
	b.group.Spec.CloudInit = source.yaml(config)
	if _, err := cloudinit.UserData(cloudinit.Machine{CloudConfig: b.group.Spec.CloudInit}, cloudinit.K3s{}); err != nil {
		source.warn("the NodeGroup is not Ready until you fix its cloudInit: %s", printable.WithoutYAMLValues(err.Error()))
	}
}

// yaml marshals a document that was made from v.
func (v *value) yaml(d document) string {
	if len(d) == 0 {
		return ""
	}
	text, err := yaml.Marshal(d)
	if err != nil {
		v.fail("cannot be written as YAML; remove it")
	}
	return string(text)
}
