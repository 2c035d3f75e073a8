package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/openstack"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// The clouds, by the names of their example groups.
const (
	VSphere   = "vsphere"
	Bizfly    = "bizfly"
	Huawei    = "huawei"
	OpenStack = "openstack"
	AWS       = "aws"
)

// Clouds has all of those names.
var Clouds = []string{VSphere, Bizfly, Huawei, OpenStack, AWS}

// Cloud is what all the simulated clouds have in common.
type Cloud interface {
	Provider() v1alpha1.Provider
	Secrets() map[string]map[string][]byte
	Machines() []iaas.Machine
	Leftovers() []string
	DataDisks() []iaas.DataDisk
	SetBuildTime(d time.Duration)
	LoseReply()
	Close()
}

// StartCloud starts a cloud whose machines boot the guests of fleet.
func StartCloud(ctx context.Context, name string, fleet *guest.Fleet) (Cloud, error) {
	var (
		fake iaas.Cloud
		err  error
	)
	switch name {
	case VSphere:
		vc, err := vcenter.Start(ctx)
		if err != nil {
			return nil, err
		}
		Connect(vc, fleet)
		return VCenter{vc}, vc.AddTemplate(ctx, vcenter.Template+"-2")
	case Bizfly:
		fake, err = bizfly.Start()
	case Huawei:
		fake, err = huawei.Start()
	case OpenStack:
		fake, err = openstack.Start()
	case AWS:
		fake, err = aws.Start()
	default:
		err = fmt.Errorf("there is no provider %q; choose from %s", name, strings.Join(Clouds, ", "))
	}
	if err != nil {
		return nil, err
	}
	fake.Connect(fleet.Hosted())
	return fake, nil
}

// VCenter is the simulated vCenter as a Cloud.
type VCenter struct{ *vcenter.Server }

// Provider implements Cloud.
func (v VCenter) Provider() v1alpha1.Provider { return v1alpha1.Provider{VSphere: v.Spec()} }

// Secrets implements Cloud.
func (VCenter) Secrets() map[string]map[string][]byte {
	return map[string]map[string][]byte{Credentials().Name: Credentials().Data}
}

// Machines implements Cloud.
func (v VCenter) Machines() (machines []iaas.Machine) {
	for _, vm := range v.VMs() {
		machines = append(machines, iaas.Machine{ID: vm.UUID, Name: vm.Name, CPUs: vm.CPUs, MemoryMiB: vm.MemoryMiB})
	}
	return machines
}

// Leftovers implements Cloud.
func (v VCenter) Leftovers() (names []string) {
	for _, vm := range v.VMs() {
		names = append(names, "VM "+vm.Name)
	}
	for _, disk := range v.DataDisks() {
		names = append(names, "disk "+disk.Name)
	}
	return names
}

// SetBuildTime implements Cloud.
func (v VCenter) SetBuildTime(d time.Duration) { v.SetCloneTime(d) }

// LoseReply implements Cloud.
func (v VCenter) LoseReply() { v.Server.LoseReply(vcenter.Clone) }

// Secrets returns the Secrets that a cloud's group names.
func Secrets(cloud Cloud) (secrets []*corev1.Secret) {
	for name, data := range cloud.Secrets() {
		secrets = append(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}, Data: data})
	}
	return secrets
}

// ExampleGroup returns a provider's example NodeGroup, pointed at its simulated cloud.
func ExampleGroup(name string, cloud Cloud) (*v1alpha1.NodeGroup, error) {
	text, err := os.ReadFile(filepath.Join(Root(), "artifacts", "examples", "nodegroup-"+name+".yaml"))
	if err != nil {
		return nil, err
	}
	group := &v1alpha1.NodeGroup{}
	if err := DecodeGroup(text, group); err != nil {
		return nil, err
	}
	group.Spec.Provider, group.Spec.Networks[0].Network = cloud.Provider(), iaas.Network
	return group, nil
}

// DecodeGroup refuses an unknown field or a bad value, which a NodeGroup's own decoder lets through.
func DecodeGroup(manifest []byte, group *v1alpha1.NodeGroup) error {
	type plain v1alpha1.NodeGroup
	return yaml.UnmarshalStrict(manifest, (*plain)(group))
}
